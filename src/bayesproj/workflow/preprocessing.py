"""Finding the spectrum among the columns, and fitting or choosing its preprocessing."""

import re
from dataclasses import replace
from functools import cache, reduce
from itertools import groupby

import numpy as np

from bayesproj.model import preprocessing
from bayesproj.model.preprocessing import FILTERS, Operation, Preprocessing, Spec, parse_spec
from bayesproj.projection.penalised import held_out_losses
from bayesproj.runtime.arrays import Floats, to_host
from bayesproj.statistics.copies import merged
from bayesproj.statistics.rows import Rows, thinned
from bayesproj.statistics.summary import Summary
from bayesproj.validation.held_out import CLEAR
from bayesproj.validation.splits import make_splits, standard_error

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_WINDOW = 15
#: "auto" leaves fewer columns than this alone, and judges its candidates on so many rows.
_FEWEST_COLUMNS, _JUDGED_ROWS = 80, 128
#: In a smooth spectrum, the steps between neighbours have less than this share of its variance.
_ROUGHNESS = 0.2
#: Counts and intensities reach more than this many times their median positive value.
_TAIL_RATIO = 20
#: Both undo any offset and gain of a row, and the first also undoes a sloping baseline.
_AGAINST_DRIFT = "derivative1,snv", "snv"
_FOR_COUNTS = "sum,sqrt"


def preprocessed(summary: Summary, spec: Spec | None) -> tuple[Summary, Preprocessing | None]:
    """The rows after the step that the spec lists or "auto" chooses, and that step, if any."""
    if spec is None or spec == "none" or (spec == "auto" and summary.n_features < _FEWEST_COLUMNS):
        return summary, None
    columns = spectrum_columns(summary.sample)
    if spec == "auto":
        spec = _automatic_spec(summary, columns) if len(columns) >= _FEWEST_COLUMNS else None
    if spec is None:
        return summary, None
    step = fit_preprocessing(summary.sample.X, columns, spec)
    step = replace(step, nodata=summary.sample.nodata or ())
    return through(step, summary), step


def through(step: Preprocessing, summary: Summary) -> Summary:
    """Every row of the summary after the step."""
    return summary.mapped(lambda rows: replace(rows, X=step(to_host(rows.X))))


def spectrum_columns(rows: Rows) -> tuple[int, ...]:
    """The numeric columns that form the spectrum, in order of the numbers in their names.

    If most numeric columns lie side by side under names that differ only in a number, such as
    nm1100 and nm1102, those are the spectrum. Otherwise all numeric columns are.
    """
    numeric, names = [at for at in range(rows.X.shape[1]) if at not in rows.levels], rows.names
    if names is None or not numeric:
        return tuple(numeric)
    runs = groupby(numeric, lambda at: _NUMBER.sub("0", names[at]))
    longest = max((list(run) for _, run in runs), key=len)
    if 2 * len(longest) <= len(numeric):
        return tuple(numeric)
    if len(_NUMBER.findall(names[longest[0]])) == 1:
        longest.sort(key=lambda at: float(_NUMBER.findall(names[at])[0]))
    return tuple(longest)


def fit_preprocessing(X: Floats, columns: tuple[int, ...], spec: Spec) -> Preprocessing:
    """The step that applies the listed operations to these columns of rows like X."""
    if (n := len(columns)) < 2:
        raise ValueError(f"preprocess needs at least 2 numeric columns, but there are {n}.")
    spectra, operations = _completed(X, columns), list[Operation]()
    for name, window in parse_spec(spec):
        operation = Operation(name)
        if name in FILTERS:
            operation = _savitzky_golay(name, window or max(min(_WINDOW, n - 1 + n % 2), 3), n)
        elif name in ("sqrt", "log", "clr"):
            values = reduce(lambda rows, earlier: earlier(rows), operations, spectra)
            if values.min() < 0:
                raise ValueError(f"{name} can't take negative values, such as {values.min():.4g}.")
            if name != "sqrt":  # zeros become half of the least positive value
                operation = Operation(name, floor=values.min(where=values > 0, initial=1e100) / 2)
        operations.append(operation)
    return Preprocessing(columns, tuple(operations), spectra.mean(axis=0))


def _savitzky_golay(name: str, window: int, n_columns: int) -> Operation:
    from scipy.signal import savgol_filter

    if window > n_columns:
        raise ValueError(f"{name} has a window of {window} columns, but there are {n_columns}.")
    return Operation(name, savgol_filter(np.eye(window), window, 2, FILTERS[name], axis=0))


def _completed(X: Floats, columns: tuple[int, ...]) -> Floats:
    """The columns, with each missing value replaced by its column's mean."""
    spectra = np.asarray(X.take(columns, axis=1), np.float64)
    if (absent := preprocessing.absent_values(spectra)).any():
        means = spectra.sum(axis=0, where=~absent) / np.maximum((~absent).sum(axis=0), 1)
        return np.where(absent, means, spectra)
    return spectra


def _automatic_spec(summary: Summary, columns: tuple[int, ...]) -> str | None:
    """Smooth spectra are made proof against drift, unless that clearly costs accuracy.

    Counts of unequal depth, and intensities with as long a tail, are transformed if that helps.
    """
    judged = merged(summary.sample_alone().subset(thinned(summary.sample.codes, _JUDGED_ROWS)))
    rows, X = judged.sample, _completed(judged.sample.X, columns)
    own_columns, splits = tuple(range(len(columns))), cache(lambda: make_splits(judged))

    @cache
    def losses(spec: str | None) -> tuple[Floats, Floats]:
        changed = fit_preprocessing(X, own_columns, spec)(X) if spec else X
        return held_out_losses(changed, rows, splits())

    def clearly_above_0(differences: Floats) -> bool:
        margin = CLEAR * standard_error(differences, rows.frequencies, rows.groups)
        return bool(np.average(differences, weights=rows.frequencies) > margin)

    few = X[:: len(X) // 16 + 1]
    if np.median(np.diff(few).var(axis=1) - _ROUGHNESS * few.var(axis=1)) < 0:
        if len(rows.labels) == 1:  # with one class, there is no accuracy to lose
            return _AGAINST_DRIFT[0]
        for spec in _AGAINST_DRIFT:
            errors = losses(spec)[1]
            if not clearly_above_0(errors) or not clearly_above_0(errors - losses(None)[1]):
                return spec
        return None
    # Ordinary tables in mixed units have long tails too, but they are neither wide nor all counts.
    wide = len(summary.sample) < len(columns)
    if len(rows.labels) == 1 or few.max() <= 0 or not (wide or (few % 1 == 0).all()):
        return None
    long_tailed = X.max() > _TAIL_RATIO * np.median(few[few > 0])
    if not long_tailed or _completed(summary.sample.X, columns).min() < 0:
        return None
    gains = losses(None)[0] - losses(_FOR_COUNTS)[0]
    return _FOR_COUNTS if (gains.sum() > 0 if wide else clearly_above_0(gains)) else None
