"""Columns that keep the books and measure nothing: one table of rules, the first that applies."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from bayesproj.runtime.arrays import Floats, Mask
from bayesproj.tables.association import Association
from bayesproj.tables.numbers import is_numeric
from bayesproj.tables.results import is_earlier_result
from bayesproj.tables.table import UNNAMED, Table, is_text

EMPTY, IDENTIFIER = "empty", "an identifier"
#: What a rule looks at: a sample of the cells, the numbers of the first batch, or the labels too.
Evidence = Literal["cells", "numbers", "labels"]


_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")


def _pattern(text: str) -> Callable[[str], object]:
    """`<` and `>` stand for any words before and after, which camelCase may part too."""
    text = text.replace("<", r"(?:.*[\W_])?").replace(">", r"(?:[\W_\d].*)?")
    matches = re.compile(text, re.IGNORECASE).fullmatch
    return lambda name: matches(name) or matches(_HUMP.sub("_", name))


_SOURCES = "poly(gon)?|plot|field|parcel|patch|roi|sample|specimen|subject|patient|speaker|animal"
_ID_NAME = _pattern(rf"<(.*f|object|row|u|{_SOURCES})?id|id[\W_].*|mrn")
_SOURCE_NAME = _pattern(rf"({_SOURCES}|participant)[\W_]?(no\.?|nr|num(ber)?|code|name)?")
_COUNTER_NAME = _pattern(r"index|idx|row|#|n[or]\.?|record|obs|.*[\W_](no\.?|nr|number)")
_TIME_NAME = _pattern(r"<(time|epoch|ts|at)([\W_].*)?")
_DATE_NAME = _pattern(
    r"(?!.*(since|until|days|[\W_]to[\W_]))(<(date|datetime|timestamp)|date[\W_].*)"
)
_FOLD_NAME = _pattern(
    r"(cv|k|strat\w*|test|val\w*|outer|data|train)?[\W_]?(folds?|split|partition)"
    r"[\W_]?(id|no|nr|num(ber)?|index|\d+)?|is[\W_]?(train|test)"
)
_FOLD_WORD = _pattern(r"(?!skin)<(k?folds?|cv|splits?)>")
_PLACE_NAME = _pattern(
    r"<(decimal)?(longitude|latitude|easting|northing)>|"
    r"(point|coords?|centroid|utm)[\W_]?[xy]|[xy][\W_]?(coord.*|utm)"
)
_RANDOM_NAME = _pattern(r"<(rand(om)?|rnd|runif)>")
_DATE = _pattern(
    r"(\d{1,4}([-/.])(\d\d?|[a-z]{3,9})\2\d{1,4}|\d\d? [a-z]{3,9} \d{4}|[a-z]{3,9} \d\d?, \d{4}"
    r"|\d{4}-\d\d|[0-2]\d:\d\d|\d:\d\d:\d\d)([ T:.+Z].*)?"
)
_SPLIT = _pattern(r"train(ing)?|test(ing)?|val(id(ation)?)?|cal(ibration)?|dev|holdout")
#: Words that are coordinates where two names differ in nothing else.
_PAIRS = [("lat", "lon"), ("lat", "long"), ("lat", "lng"), ("east", "north")]
_MOST_FOLDS = 20
_FRACTION = re.compile(r"^[-+]?\d*[.,]0*[1-9]").search
_SPREADSHEET_DAYS = (40_179, 49_310)  # 2010 to 2035
_UNIX_SECONDS = (6e8, 2.2e9)  # 1989 to 2039
_TIES_EXPECTED = 12  # in whole-number measurements; the chance of none is then e⁻¹²
_TIES_EXPECTED_IN_ORDER = 3  # few tables are sorted by a measurement, so less evidence will do


@dataclass
class Column:
    """What is known of a column so far.

    Attributes
    ----------
    cells : some of those that hold something, as text
    category : whether they are levels rather than numbers
    values : its finite numbers in the first batch
    whole : whether those are all whole
    alone : whether few other columns have numbers of that size
    association : how it goes with the labels
    """

    table: Table
    name: str
    kind: pa.DataType
    cells: list[str]
    category: bool
    values: Floats = field(default_factory=lambda: np.empty(0))
    whole: bool = False
    alone: bool = False
    association: Association | None = None


class Rule(NamedTuple):
    evidence: Evidence
    reason: str
    applies: Callable[[Column], object]


def _most(test: Callable[[str], object], cells: Collection[str]) -> bool:
    return 2 * sum(1 for cell in cells if test(cell)) > len(cells)


def _named_identifier(column: Column) -> object:
    if _ID_NAME(column.name):
        return not any(map(_FRACTION, column.cells))
    # A "sample" may as well be blood or urine.
    return _SOURCE_NAME(column.name) and all(
        re.search(r"\d", cell) and not _FRACTION(cell) for cell in column.cells
    )


def _named_place(column: Column) -> object:
    name, find = column.name.lower(), column.table.find
    words = re.split(r"[\W_]", _HUMP.sub("_", column.name).lower())
    paired = _most(_FRACTION, column.cells) and any(
        one in words and find(name.replace(one, other))
        for pair in _PAIRS
        for one, other in (pair, pair[::-1])
    )
    exact = any(name in pair and all(map(find, pair)) for pair in [*_PAIRS[:3], ("row", "col")])
    return not column.category and (paired or exact or _PLACE_NAME(column.name))


def _numbers_folds(column: Column, values: Floats) -> object:
    """Whether a few numbers from 0 or 1 share out the rows. A "fold_change" does not."""
    if not _FOLD_WORD(column.name) or values.min() not in (0, 1) or values.max() > _MOST_FOLDS:
        return False
    counts = np.bincount((values - values.min()).astype(np.intp))
    return len(counts) > 2 and 2 * counts.min() >= counts.max()


def _on_a_map(column: Column, values: Floats) -> object:
    """Whether x and y are a small patch far from 0, as degrees and metres are."""
    find = column.table.find
    if column.name.lower() not in ("x", "y") or not (find("x") and find("y")) or find("z"):
        return False
    small = np.ptp(values) < np.abs(values).min() / 10 or values.min() > 1e5
    return small and len(column.table.names) > 3


def _dates_as_digits(column: Column, values: Floats) -> bool:
    if values.min() < 19000101 or values.max() > 20991231:
        low, high = _SPREADSHEET_DAYS
        return bool(column.alone and low <= values.min() and values.max() <= high)
    months, days = values // 100 % 100, values % 100
    return bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())


def _unix_times(column: Column, values: Floats) -> object:
    first, last = _UNIX_SECONDS
    return _TIME_NAME(column.name) and any(
        first * unit < values.min() and values.max() < last * unit for unit in (1, 1e3, 1e6, 1e9)
    )


def _counts_rows(column: Column, values: Floats) -> bool:
    """Whether whole numbers are all different, and not by chance."""
    count = len(values)
    if np.ptp(values) + 1 < count or not (steps := np.diff(ordered := np.sort(values))).all():
        return False
    from_one = ordered[0] in (0, 1) and steps[0] == 1
    even = (steps == steps[0]).all() and count >= (5 if from_one else 10)
    ties = count**2 / (2 * (steps.sum() + 1))
    in_order = count >= 10 and (values == ordered).all()
    enough = _TIES_EXPECTED_IN_ORDER if in_order else _TIES_EXPECTED
    return bool(even or ties > enough or _COUNTER_NAME(column.name))


def _random(column: Column, values: Floats) -> object:
    """A "random_glucose" is a measurement, and does not lie between 0 and 1."""
    named = _RANDOM_NAME(column.name)
    return named and (column.name.isalpha() or (values.min() >= 0 and values.max() <= 1))


def _numbers(reason: str, test: Callable[[Column, Floats], object], whole: bool = False) -> Rule:
    def applies(column: Column) -> object:
        known = len(column.values) > 1 and (column.whole or not whole)
        return known and test(column, column.values)

    return Rule("numbers", reason, applies)


def _labels(reason: str, test: Callable[[Association], object]) -> Rule:
    return Rule("labels", reason, lambda column: column.association and test(column.association))


RULES = (
    Rule("cells", EMPTY, lambda c: not c.cells),
    Rule("cells", "an earlier prediction", lambda c: is_earlier_result(c.table, c.name)),
    Rule("cells", "no name in the header", lambda c: c.name.startswith(UNNAMED)),
    Rule("cells", "dates or times", lambda c: pa.types.is_temporal(c.kind) or _DATE_NAME(c.name)),
    Rule("cells", "not numbers or text", lambda c: not (is_numeric(c.kind) or is_text(c.kind))),
    Rule("cells", "fold numbers", lambda c: _FOLD_NAME(c.name) and not _most(_FRACTION, c.cells)),
    Rule("cells", IDENTIFIER, _named_identifier),
    Rule("cells", "a data frame's saved index", lambda c: c.name in c.table.index),
    Rule("cells", "dates or times", lambda c: c.category and _most(_DATE, c.cells)),
    Rule("cells", "a split into training and test", lambda c: all(map(_SPLIT, c.cells))),
    Rule("cells", "coordinates", _named_place),
    _numbers("coordinates", _on_a_map),
    _numbers("fold numbers", _numbers_folds, whole=True),
    _numbers("random numbers", _random),
    _numbers("dates", _dates_as_digits, whole=True),
    _numbers("times, counted from 1970", _unix_times, whole=True),
    _numbers("row numbers", _counts_rows, whole=True),
    _labels("the label in another form", lambda found: found.follows_label),
    _labels(IDENTIFIER, lambda found: found.identifies),
    _labels("text that seldom repeats", lambda found: found.seldom_repeats),
)


def judge(columns: Iterable[Column], evidence: Evidence) -> dict[str, str]:
    """The columns that the rules on this evidence leave out, each with the reason."""
    rules = [rule for rule in RULES if rule.evidence == evidence]
    reasons = (
        (column.name, next((rule.reason for rule in rules if rule.applies(column)), None))
        for column in columns
    )
    return {name: reason for name, reason in reasons if reason}


def is_day_sized(values: Floats) -> Mask:
    """Which columns of `values` are about as large as a spreadsheet's count of days."""
    low, high = _SPREADSHEET_DAYS
    return np.asarray(~((values < low / 2) | (values > 2 * high)).any(axis=0))
