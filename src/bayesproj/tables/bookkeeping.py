"""Columns that measure nothing, such as identifiers, dates and coordinates, known without labels.

A name only raises a suspicion, which the values must confirm. No rule looks at the rows' order.
"""

import re
from collections.abc import Iterator, Sequence
from math import inf

import numpy as np
import pyarrow as pa

from bayesproj.statistics.levels import FEW_LEVELS, least_rows
from bayesproj.tables.numbers import is_numeric
from bayesproj.tables.profiles import ColumnProfile, read_values
from bayesproj.tables.results import is_earlier_result
from bayesproj.tables.table import UNNAMED, Table, is_text

EMPTY, IDENTIFIER, RARE_TEXT = "empty", "an identifier", "text that seldom repeats"
#: The share of a column's cells that stands for all of them, leaving room for a few bad ones.
NEARLY_ALL = 0.9
#: If chance would give this many ties among whole numbers, having none shows that they count rows.
_EXPECTED_TIES = 12

# Patterns of names are searched for in `ColumnProfile.words`.
_SOURCE = "poly(gon)?|plot|field|parcel|patch|roi|sample|specimen|subject|patient|speaker|animal"
_ID_NAME = re.compile(rf"\b(\w*f|object|row|u|{_SOURCE})?id$|^id |^mrn$")
_SOURCE_NAME = re.compile(rf"^({_SOURCE}|participant) ?(no|nr|num(ber)?|code|name)?$")
_COUNTER_NAME = re.compile(r"^(index|idx|row ?(names?)?|record|obs|)$|\b(no|nr|number)$")
_FOLD_NAME = re.compile(r"(?<!skin )\b((cv|k)?folds?|cv|split|partition)( ?(id|no|nr|index|\d+))?$")
#: The reason to leave out a column of such a name, if its numbers lie between these limits.
_NAMES_AND_RANGES = [
    ("dates or times", re.compile(r"\b(date|datetime|timestamp)\b"), 1e4, inf),  # counted in days
    ("dates or times", re.compile(r"\b(time|epoch|ts|at)\b"), 6e8, inf),  # in seconds from 1970
    ("coordinates", re.compile(r"latitude\b"), -90, 90),
    ("coordinates", re.compile(r"longitude\b"), -180, 360),
    ("coordinates", re.compile(r"\b(easting|northing)\b|^[xy] ?(coord|utm)"), -inf, inf),
    ("coordinates", re.compile(r"^(point|coords?|centroid|utm) ?[xy]$"), -inf, inf),
    ("random numbers", re.compile(r"\b(rand(om)?|rnd|runif)\b"), 0, 1),
]
_is_date = re.compile(
    r"(?i)((\d\d?|\d{4})([-/.])(\d\d?|[a-z]{3,9})\3(\d\d?|\d{4})|\d\d? [a-z]{3,9} \d{4}"
    r"|[a-z]{3,9} \d\d?, \d{4}|(19|20)\d\d-[01]\d|[0-2]\d:\d\d|\d:\d\d:\d\d)([ T:.+Z].*)?"
    r"|(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\.0)?"
).fullmatch
_is_split = re.compile(
    r"(?i)train(ing)?|test(ing)?|val(id(ation)?)?|cal(ibration)?|dev|holdout"
).fullmatch


def find_bookkeeping(table: Table, columns: Sequence[ColumnProfile]) -> dict[str, str]:
    """The names of the columns to leave out of the features, each with the reason."""
    reasons = {column.name: reason_from_cells(column) for column in columns}
    remaining = [column for column in columns if not reasons[column.name]]
    read_values(table, remaining)
    reasons |= {column.name: _reason_from_values(column) for column in remaining}
    reasons |= {column.name: "coordinates" for column in _coordinate_pairs(remaining)}
    return {name: reason for name, reason in reasons.items() if reason}


def is_named_as_source(words: str) -> bool:
    """Whether a name, given as by `words_of`, suggests that its values tell sources apart."""
    return bool(_ID_NAME.search(words) or _SOURCE_NAME.search(words))


def _is_identifier(column: ColumnProfile) -> bool:
    """Whether it is named as one, and has many values, none of them a fraction.

    With few values it may be a category, and the labelled rows must decide.
    """
    if not is_named_as_source(column.words) or pa.types.is_nested(column.cells.type):
        return False
    # A "sample" may as well be blood or urine, so its values must be numbered.
    numbered = _ID_NAME.search(column.words) or all(re.search(r"\d", t) for t in column.texts)
    fractions = any(re.fullmatch(r"[-+]?\d*[.,]0*[1-9]\d*", text) for text in column.texts)
    many = len(column.counts) > max(2, min(FEW_LEVELS, column.counts.total() / 2))
    return bool(numbered and many and not fractions)


def reason_from_cells(column: ColumnProfile) -> str | None:
    """Why a column is no feature, as far as that shows before its numbers are read."""
    table, kind, texts = column.table, column.cells.type, column.texts
    if not texts:
        return EMPTY
    if is_earlier_result(table, column.name):
        return "an earlier prediction"
    if column.name.startswith(UNNAMED):
        return "no name in the header"
    if column.name in table.index:
        return "a data frame's saved index"
    if pa.types.is_temporal(kind):
        return "dates or times"
    if not (is_numeric(kind) or is_text(kind)):
        return "not numbers or text"
    if _is_identifier(column):
        return IDENTIFIER
    dates = column.is_category and 2 * sum(map(bool, map(_is_date, texts))) > len(texts)
    if dates or all(map(_is_date, texts)):
        return "dates or times"
    if all(map(_is_split, texts)):
        return "a split into training and test"
    if _numbers_folds(column):
        return "fold numbers"
    return RARE_TEXT if column.is_category and _seldom_repeats(column) else None


def _reason_from_values(column: ColumnProfile) -> str | None:
    for reason, name, low, high in _NAMES_AND_RANGES:
        if name.search(column.words) and _lies_within(column, low, high):
            return reason
    return "row numbers" if column.is_whole and _numbers_rows(column) else None


def _numbers_folds(column: ColumnProfile) -> bool:
    """Whether it is named for folds, and counts from 0 or 1 to more than a yes or no."""
    if not _FOLD_NAME.search(column.words):
        return False
    found = [re.fullmatch(r"\D*(\d+)(\.0)?", text) for text in column.counts]
    numbers = sorted({int(one[1]) for one in found if one})
    return all(found) and len(numbers) > 2 and numbers[0] <= 1 and numbers[-1] <= len(numbers)


def _seldom_repeats(column: ColumnProfile) -> bool:
    least = least_rows(len(column.cells))
    rare = sum(count for count in column.counts.values() if count < least)
    return rare > NEARLY_ALL * column.counts.total()


def _numbers_rows(column: ColumnProfile) -> bool:
    """Whether whole numbers are all different, and either so named or too dense for chance."""
    count = len(column.values)
    if count < 5 or not count - 1 <= np.ptp(column.values) < 2**53:
        return False
    steps = np.diff(np.sort(column.values)).astype(np.int64)
    if not steps.all():
        return False
    slots = int(steps.sum() // np.gcd.reduce(steps)) + 1
    dense = slots == count or count**2 / (2 * slots) > _EXPECTED_TIES
    return dense or bool(_COUNTER_NAME.search(column.words))


def _coordinate_pairs(columns: Sequence[ColumnProfile]) -> Iterator[ColumnProfile]:
    """Short names such as `lat` and `x` mean coordinates only if a partner agrees with them."""
    by_words = {column.words: column for column in columns}
    for words, lat in by_words.items():
        for word in ("lon", "long", "lng") if "lat" in words.split() else ():
            lon = by_words.get(re.sub(r"\blat\b", word, words))
            if lon and _lies_within(lat, -90, 90) and _lies_within(lon, -180, 360):
                yield from (lat, lon)
    for names, fits in (("x y", _is_on_a_map), ("east north", _is_on_a_map), ("row col", _is_cell)):
        pair = [by_words[name] for name in names.split() if name in by_words]
        if len(pair) == 2 < len(columns) and "z" not in by_words and all(map(fits, pair)):
            yield from pair


def _lies_within(column: ColumnProfile, low: float, high: float) -> bool:
    """Whether it has more values than a yes or no, and nearly all lie between the limits."""
    inside = (low <= column.values) & (column.values <= high)
    return len(np.unique(column.values)) > 2 and bool(inside.mean() > NEARLY_ALL)


def _is_on_a_map(column: ColumnProfile) -> bool:
    """Whether its numbers are a small patch far from 0, as a study area's degrees or metres are."""
    sizes = np.abs(column.values)
    return bool(len(sizes) and (np.ptp(sizes) < sizes.min() / 10 or sizes.min() > 1e5))


def _is_cell(column: ColumnProfile) -> bool:
    return column.is_whole and _lies_within(column, 0, inf)
