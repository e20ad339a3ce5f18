"""The features of a table: chosen for a fit, or matched to those of a model."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.quoting import listing, not_found, quote
from bayesproj.statistics.labels import match
from bayesproj.tables.header import is_number
from bayesproj.tables.names import match_names
from bayesproj.tables.survey import EMPTY, non_features, present
from bayesproj.tables.table import UNNAMED, Table

_WAVELENGTH = re.compile(r"(\d+(?:\.\d+)?)\s*(nm)?")
_OPTICAL_NANOMETRES = (300, 2600)


@dataclass(frozen=True)
class Roles:
    """What the user says about the columns. `columns` and `exclude` are lists of names."""

    label: str | None = None
    group: str | None = None
    weight: str | None = None
    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def special(self, table: Table) -> dict[str, str]:
        """The table's own names for the label, group and weight columns, by role."""
        wanted = {"label": self.label, "group": self.group, "weight": self.weight}
        found = {
            role: _require(table, name, f"--{role}")
            for role, name in wanted.items()
            if name is not None
        }
        if len(set(found.values())) < len(found):
            raise ValueError("--label, --group and --weight must name different columns.")
        return found

    def allowed(self, table: Table) -> list[str]:
        """The columns that may be features."""
        names = match_names(self.columns, table.names, "--columns") if self.columns else table.names
        barred = {*match_names(self.exclude, table.names, "--exclude")}
        barred.update(self.special(table).values())
        return [name for name in names if name not in barred]


@dataclass(frozen=True)
class Choice:
    """The features, what to tell the user, and the columns passed over for being empty so far."""

    features: tuple[str, ...]
    notes: tuple[str, ...] = ()
    empty: tuple[str, ...] = ()


def choose_features(table: Table, roles: Roles) -> Choice:
    """The columns that the user lists, or else all that hold measurements."""
    allowed = roles.allowed(table)
    reasons = {} if roles.columns else non_features(table, allowed)
    features = tuple(name for name in allowed if name not in reasons)
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        if not (reason == EMPTY and name.startswith(UNNAMED)):
            by_reason.setdefault(reason, []).append(name)
    left_out = "; ".join(f"{listing(names)} ({why})" for why, names in list(by_reason.items())[:12])
    left_out += "; and more" if len(by_reason) > 12 else ""
    if not features:
        raise ValueError(
            f"{table.path} has no column of measurements to use"
            + (f": {left_out}. " if left_out else ". ")
            + "Check --separator and --skip-rows, or name the features with --columns."
        )
    notes = (f"Not used as features: {left_out}. --columns overrides this.",) if left_out else ()
    return Choice(features, notes, tuple(name for name, why in reasons.items() if why == EMPTY))


def check_named(table: Table, choice: Choice) -> None:
    """Refuse a first row of data that passes for the header because --label names its class."""
    features = choice.features
    assumed = table.header_assumed and not table.dialect.no_header
    if assumed and all(map(is_number, features)) and not wavelengths_of(features):
        raise _doubtful_header(table, features)


def expected_names(model: FittedModel) -> tuple[str, ...]:
    return model.narrowed().features.names or ()


def match_features(table: Table, roles: Roles, model: FittedModel) -> Choice:
    """The table's columns for the features of `model.narrowed()`, in their order."""
    if not model.features.names:
        return _match_by_place(table, roles, model)
    features = match_by_name(table, expected_names(model), "the model needs")
    if barred := set(features) - set(roles.allowed(table)):
        raise ValueError(
            f"the model needs the column {quote(min(barred))}, which the options leave out of the "
            "features or give another role."
        )
    return Choice(features)


def match_table(table: Table, roles: Roles, first: Table, choice: Choice) -> Choice:
    """A further table's columns for the features of the first, which must be all that it has."""
    features = match_by_name(table, choice.features, f"{first.path} has")
    others = [name for name in table.names if not roles.columns and first.find(name) is None]
    reasons = non_features(table, others) if others else {}
    if measured := [name for name in others if name not in reasons]:
        raise ValueError(
            f"{table.path} has {listing(measured)}, which {first.path} lacks. "
            "List the features that they share with --columns."
        )
    return Choice(features, empty=tuple(filter(None, map(table.find, choice.empty))))


def match_by_name(table: Table, wanted: Sequence[str], who_needs: str) -> tuple[str, ...]:
    found = [table.find(name) for name in wanted]
    exact = set(wanted) & set(table.names)
    # Of two features that differ only in case, one must not stand in for the other.
    missing = [
        name
        for name, column in zip(wanted, found, strict=True)
        if column is None or (column != name and column in exact)
    ]
    if missing:
        used = set(found)
        others = [name for name in table.names if name not in used] or list(table.names)
        more = f" Also missing: {listing(missing[1:])}." if missing[1:] else ""
        raise ValueError(
            f"{who_needs} a column that {table.path} lacks: {not_found(missing[0], others)}{more}"
        )
    return tuple(filter(None, found))


def wavelengths_of(names: Collection[str]) -> tuple[float, ...] | None:
    """Names such as `400` or `400 nm` as nanometres. Bare numbers must be optical and ascend."""
    matches = [found for name in names if (found := _WAVELENGTH.fullmatch(name))]
    if len(matches) < len(names):
        return None
    values = [float(found[1]) for found in matches]
    low, high = _OPTICAL_NANOMETRES
    optical = values == sorted(values) and low <= values[0] and values[-1] <= high
    return tuple(values) if optical or all(found[2] for found in matches) else None


def _require(table: Table, name: str, flag: str) -> str:
    if (found := table.find(name)) is not None:
        return found
    headless = 2 * sum(map(is_number, table.names)) >= len(table.names)
    hint = " If that row is data, pass --no-header." if headless else ""
    raise ValueError(f"{flag}: in {table.path}, {not_found(name, table.names)}{hint}")


def _match_by_place(table: Table, roles: Roles, model: FittedModel) -> Choice:
    """For a model without feature names, the columns of measurements count from the left."""
    features = list(choose_features(table, roles).features)
    n_features, selected = model.n_features_in_, model.features.selected
    if roles.label is None and not roles.columns and len(features) == n_features + 1:
        labels = [name for name in features if _holds_labels(table, name, model)]
        if len(labels) == 1:
            features.remove(labels[0])
    if len(features) != n_features and not (selected and len(features) == len(selected)):
        raise ValueError(
            f"the model has {n_features} features and no names for them, but {table.path} has "
            f"{len(features)} columns of measurements: {listing(features)}. "
            "Choose with --columns or --exclude."
        )
    if selected and len(features) == n_features:
        features = [features[at] for at in selected]
    elif selected:  # its own columns alone, still in the order of the training table
        features = [features[rank] for rank in np.argsort(np.argsort(selected))]
    if table.header_assumed and not table.dialect.no_header:
        _check_header(table, features, model.narrowed())
    note = f"The model has no feature names, so it took these in order: {listing(features)}."
    return Choice(tuple(features), (note,))


def _holds_labels(table: Table, name: str, model: FittedModel) -> bool:
    cells = present(table.head.cells[name].unique())
    try:
        return set(match(cells, model.classes_)) <= set(model.classes_.tolist())
    except ValueError:
        return False


def _check_header(table: Table, features: list[str], model: FittedModel) -> None:
    """Refuse a header of numbers that could be the first row of data."""
    try:
        values = np.array([name.replace(",", ".") for name in features], float)
    except ValueError:
        return
    low, high = np.array(model.features.minimum), np.array(model.features.maximum)
    plausible = (abs(2 * values - low - high) <= 5 * (high - low)).mean() >= 0.5
    counts_up = len(values) > 2 and values[0] in (0, 1) and (np.diff(values) == 1).all()
    if plausible and not counts_up:
        raise _doubtful_header(table, features)


def _doubtful_header(table: Table, features: Sequence[str]) -> ValueError:
    return ValueError(
        f"{table.path} starts with the numbers {listing(features)}. Pass --no-header if they are "
        "data, or --skip-rows 0 if they are the header."
    )
