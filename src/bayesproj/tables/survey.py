"""Which columns are measurements, judged from a table's first rows."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.quoting import quote
from bayesproj.statistics.levels import MISSING
from bayesproj.tables.numbers import NumberReader, is_numeric
from bayesproj.tables.table import UNNAMED, Batch, Table, is_text

PREDICTED, CONFIDENCE, PROBABILITY = "predicted", "confidence", "probability_"
#: Put before the name of a column that a new one would displace.
PREVIOUS = "previous_"
EMPTY = "empty"

#: Meant as a number, though perhaps not readable as one. Such a column is never just left out.
_NUMBER_LIKE = re.compile(
    r"[-+−(<>]?[$€£]?\s*(\d{1,3}([.,'’\s]\d{3})+([.,]\d*)?|\d+[.,]?\d*|[.,]\d+|inf)"
    r"(e[-+]?\d+)?\s*[-)%€]?",
    re.IGNORECASE,
)
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(f|object|row|u)?id|id[\W_].*|__index_level_\d+__)|.*[a-z]I[Dd]"
)
_COUNTER_NAME = re.compile(
    r"index|idx|row|#|n[or]\.?|sample|specimen|subject|patient|record|obs"
    r"|(.*[\W_])(no\.?|nr|number)",
    re.IGNORECASE,
)
_TIME_NAME = re.compile(r"(.*[\W_])?(time|epoch|ts|at)([\W_].*)?", re.IGNORECASE)
_DATE_NAME = re.compile(r"(.*[\W_])?(date|datetime|timestamp)|date[\W_].*", re.IGNORECASE)
_FRACTION = re.compile(r"[.,]0*[1-9]")
_SPREADSHEET_DAYS = (40_179, 49_310)  # 2010 to 2035
_UNIX_SECONDS = (6e8, 2.2e9)  # 1989 to 2039
_SAMPLED_CELLS = 100_000
_TIES_EXPECTED = 12  # in whole-number measurements; the chance of none is then e⁻¹²
_TIES_EXPECTED_IN_ORDER = 3  # few tables are sorted by a measurement, so less evidence will do


def non_features(table: Table, names: Sequence[str]) -> dict[str, str]:
    """Those of these columns that are not measurements, each with the reason."""
    earlier = earlier_results(table.names)
    sample_size = min(500, max(16, _SAMPLED_CELLS // max(len(names), 1)))
    spread = pa.array(np.unique(np.linspace(0, len(table.head) - 1, sample_size, dtype=int)))
    reasons = {}
    for name in names:
        column = table.head.cells[name]
        reason = _not_numbers(column, spread) or _by_name(name, column)
        if name in earlier:
            reason = "an earlier prediction"
        elif name.startswith(UNNAMED) and reason != EMPTY:
            reason = "no name in the header"
        if reason:
            reasons[name] = reason
    numeric = [name for name in names if name not in reasons]
    values = NumberReader(table).matrix(table.head, numeric)
    whole = ~(np.isfinite(values) & (values != np.floor(values))).any(axis=0)
    for at in np.flatnonzero(whole):
        if reason := _not_measured(numeric[at], values[:, at]):
            reasons[numeric[at]] = reason
    low, high = _SPREADSHEET_DAYS
    near = ~((values < low / 2) | (values > 2 * high)).any(axis=0)
    if near.sum() <= 2:  # more, and that is just the size of the measurements
        for at in np.flatnonzero(whole & ~((values < low) | (values > high)).any(axis=0)):
            reasons.setdefault(numeric[at], "dates, as a spreadsheet counts days")
    return {name: reasons[name] for name in names if name in reasons}


def earlier_results(names: Sequence[str]) -> set[str]:
    """The columns that `predict` has added to a table."""
    if PREDICTED not in names:
        return set()
    added = re.compile(f"({PREVIOUS})*({PREDICTED}|{CONFIDENCE}|{PROBABILITY}.*)", re.DOTALL)
    return set(filter(added.fullmatch, names))


@np.errstate(over="ignore", invalid="ignore")
def check_not_totals(table: Table, batch: Batch, X: Floats) -> None:
    """Refuse a table whose last row sums the others. Such tables are small: one batch."""
    if min(X.shape) < 2 or len(X) < 5 or batch.done < 1:
        return
    sums = np.where(np.isfinite(X[:-1]), X[:-1], 0).sum(axis=0)
    if np.count_nonzero(sums) > 1 and np.allclose(X[-1], sums, rtol=1e-3, atol=0):
        raise ValueError(
            f"{table.path}, row {batch.numbers[-1]}: it holds the totals of the rows above. "
            "Delete it."
        )


def present(cells: pa.Array | pa.ChunkedArray) -> list[str]:
    """The cells that hold something, as text."""
    texts = (str(cell).strip() for cell in cells.drop_null().to_pylist())
    return [text for text in texts if text.lower() not in MISSING]


def _not_numbers(column: pa.ChunkedArray, spread: pa.Array) -> str | None:
    if column.null_count == len(column):
        return EMPTY
    if is_numeric(column.type):
        return None if pc.any(pc.invert(column.is_null(nan_is_null=True))).as_py() else EMPTY
    if not is_text(column.type):
        return "dates or times" if pa.types.is_temporal(column.type) else "not numbers"
    cells = present(column.take(spread))
    if 2 * len(cells) <= len(spread):
        cells = present(column)
    words = [cell for cell in cells if not _NUMBER_LIKE.fullmatch(cell)]
    if 2 * len(words) > len(cells):
        return f"text such as {quote(words[0])}"
    return None if cells else EMPTY


def _by_name(name: str, column: pa.ChunkedArray) -> str | None:
    if _DATE_NAME.fullmatch(name):
        return "dates, by its name"
    if _ID_NAME.fullmatch(name) and not any(map(_FRACTION.search, present(column[:100]))):
        return "an identifier, by its name"
    return None


def _not_measured(name: str, values: Floats) -> str | None:
    """Why a column of whole numbers is no measurement."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return None
    low, high, count = values.min(), values.max(), len(values)
    if low >= 19000101 and high <= 20991231:
        months, days = values // 100 % 100, values % 100
        if ((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all():
            return "dates"
    first, last = _UNIX_SECONDS
    if _TIME_NAME.fullmatch(name) and any(
        first * unit < low and high < last * unit for unit in (1, 1e3, 1e6, 1e9)
    ):
        return "times, counted from 1970"
    return "row numbers" if high - low + 1 >= count and _counts_rows(name, values) else None


def _counts_rows(name: str, values: Floats) -> bool:
    """Whether whole numbers are all different, and not by chance."""
    ordered, count = np.sort(values), len(values)
    steps = np.diff(ordered)
    if not steps.all():
        return False
    from_one = ordered[0] in (0, 1) and steps[0] == 1
    even = (steps == steps[0]).all() and count >= (5 if from_one else 10)
    ties = count**2 / (2 * (steps.sum() + 1))
    enough = (
        _TIES_EXPECTED_IN_ORDER if count >= 10 and (values == ordered).all() else _TIES_EXPECTED
    )
    return bool(even or ties > enough or _COUNTER_NAME.fullmatch(name))
