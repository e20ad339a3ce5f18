"""Columns that measure nothing, such as identifiers, dates and coordinates, known without labels.

A name only raises a suspicion, which the values must confirm. No rule looks at the rows' order.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from math import inf
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesproj.runtime.arrays import Floats
from bayesproj.statistics.levels import FEW_LEVELS, code_of, is_category, least_rows
from bayesproj.statistics.numerals import MISSING
from bayesproj.tables.numbers import NumberReader, is_numeric
from bayesproj.tables.table import UNNAMED, Table, is_text

#: What is known of a column that may name the rows' sources: that it is an `identifier`, that it
#: holds names with a common `stem`, such as 309_1 and 309_2, or only that it `repeats`.
Suspicion: TypeAlias = Literal["identifier", "stem", "repeats"]

EMPTY, IDENTIFIER, RARE_TEXT = "empty", "an identifier", "text that seldom repeats"
#: The share of a column's cells that stands for all of them, leaving room for a few bad ones.
NEARLY_ALL = 0.9
#: If chance would give this many ties among whole numbers, having none shows that they count rows.
_EXPECTED_TIES = 12
_SAMPLED_CELLS = 100_000

# Patterns of names are searched for in the words of a name, as `_words_of` gives them.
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


class ColumnProfile:
    """One column of a table's first batch.

    Attributes
    ----------
    cells : the whole column
    texts : those of the `sampled` cells that are not missing, as text
    is_category : whether it holds levels rather than numbers
    values : its finite numbers, once `find_bookkeeping` has read them
    """

    def __init__(self, table: Table, name: str, sampled: pa.Array) -> None:
        self.table, self.name, self.words = table, name, _words_of(name)
        self.cells, self.is_category = table.head.cells[name], False
        self.values: Floats = np.empty(0)
        texts = self._present(self.cells.take(sampled))
        if is_text(self.cells.type):
            # Among few values a rare word decides, so then every cell is counted.
            self.is_category = is_category(texts if len(texts) > FEW_LEVELS else self.counts)
        self.texts = list((texts or self.counts).elements())

    @cached_property
    def counts(self) -> Counter[str]:
        return self._present(self.cells)

    @property
    def suspicion(self) -> Suspicion | None:
        """Whether a column that is no feature may group the rows."""
        if not (self.is_category or names_source(self.name)):
            return None
        if (reason := _reason_from_cells(self)) not in (None, IDENTIFIER, RARE_TEXT):
            return None
        n_values, n_rows = len(self.counts), self.counts.total()
        mostly_distinct = n_values > NEARLY_ALL * n_rows
        if mostly_distinct and 2 < len(stems_of(self.cells).unique()) <= n_rows / 2:
            return "stem"
        if reason == IDENTIFIER:
            return "identifier" if n_values < n_rows else None
        return None if mostly_distinct else "repeats"

    def _present(self, cells: pa.ChunkedArray) -> Counter[str]:
        """How often each of the cells occurs, missing ones aside, if they are numbers or text."""
        if not (is_numeric(cells.type) or is_text(cells.type)):
            return Counter()
        distinct, counts = (part.to_pylist() for part in cells.drop_null().value_counts().flatten())
        found, nodata = Counter[str](), self.table.options.nodata
        for text, count in zip((str(cell).strip() for cell in distinct), counts, strict=True):
            if text.lower() not in MISSING and not (nodata and code_of(text) in nodata):
                found[text] += count
        return found


def profile_columns(table: Table, names: Sequence[str]) -> list[ColumnProfile]:
    size = min(200, max(16, _SAMPLED_CELLS // max(len(names), 1)))
    sampled = pa.array(np.unique(np.linspace(0, len(table.head) - 1, size, dtype=int)))
    return [ColumnProfile(table, name, sampled) for name in names]


def find_bookkeeping(table: Table, columns: Sequence[ColumnProfile]) -> dict[str, str]:
    """The names of the columns to leave out of the features, each with the reason."""
    reasons = {column.name: _reason_from_cells(column) for column in columns}
    numeric = [one for one in columns if not (reasons[one.name] or one.is_category)]
    X = NumberReader(table, fitted=True).matrix(table.head, [column.name for column in numeric])
    for column, values in zip(numeric, X.T, strict=True):
        column.values = values[np.isfinite(values)]
        reasons[column.name] = _reason_from_values(column)
    reasons |= {column.name: "coordinates" for column in _coordinate_pairs(numeric)}
    return {name: reason for name, reason in reasons.items() if reason}


def _words_of(name: str) -> str:
    """A name as lower-case words with spaces between: `plotID_2` gives `plot id 2`."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def stems_of(names: pa.ChunkedArray) -> pa.ChunkedArray:
    """Names with a star in place of their last number, so that `309_1` gives `309_*`."""
    return pc.replace_substring_regex(names.cast(pa.string()), r"\d+\D*$", "*")


def is_earlier_result(name: str, names: Collection[str]) -> bool:
    """Whether a column among these was added by `predict`."""
    pattern = "(?s)(previous_)*(group_)?(predicted|confidence|typicality|probability_.*)"
    return bool(re.fullmatch(pattern, name)) and "predicted" in names


def names_source(name: str) -> bool:
    """Whether a column's name suggests that its values tell the rows' sources apart."""
    return bool(_ID_NAME.search(words := _words_of(name)) or _SOURCE_NAME.search(words))


def _reason_from_cells(column: ColumnProfile) -> str | None:
    """Why a column is no feature, as far as that shows before its numbers are read."""
    table, kind, texts = column.table, column.cells.type, column.texts
    if not (is_numeric(kind) or is_text(kind) or pa.types.is_null(kind)):
        return "dates or times" if pa.types.is_temporal(kind) else "not numbers or text"
    if column.name.startswith(UNNAMED) or column.name in table.index:
        return "no name, or a data frame's index" if texts else EMPTY
    if not texts:  # in a long file it may fill further down, so the sample must decide
        return EMPTY if table.head.done == 1 else None
    if is_earlier_result(column.name, table.names):
        return "an earlier prediction"
    if names_source(column.name) and _has_identifying_values(column):
        return IDENTIFIER
    dates = column.is_category and 2 * sum(map(bool, map(_is_date, texts))) > len(texts)
    if dates or all(map(_is_date, texts)):
        return "dates or times"
    if all(map(_is_split, texts)) or (_FOLD_NAME.search(column.words) and _counts_up(column)):
        return "folds, or a split into training and test"
    return RARE_TEXT if column.is_category and _seldom_repeats(column) else None


def _reason_from_values(column: ColumnProfile) -> str | None:
    for reason, name, low, high in _NAMES_AND_RANGES:
        if name.search(column.words) and _lies_within(column, low, high):
            return reason
    return "row numbers" if _numbers_rows(column) else None


def _has_identifying_values(column: ColumnProfile) -> bool:
    """Whether it has many values and no fraction. With few, the labelled rows must decide."""
    # A "sample" may as well be blood or urine, so its values must be numbered.
    numbered = _ID_NAME.search(column.words) or all(re.search(r"\d", t) for t in column.texts)
    fractions = any(re.fullmatch(r"[-+]?\d*[.,]0*[1-9]\d*", text) for text in column.texts)
    many = len(column.counts) > max(2, min(FEW_LEVELS, column.counts.total() / 2))
    return bool(numbered and many and not fractions)


def _counts_up(column: ColumnProfile) -> bool:
    """Whether its values, such as 3 or Fold3, count from 0 or 1 to more than a yes or no."""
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
    if count < 5 or not count - 1 <= np.ptp(column.values) < 2**53 or (column.values % 1).any():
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
    for names in (("x", "y"), ("east", "north"), ("row", "col")):
        pair = [by_words[name] for name in names if name in by_words]
        placed = (_lies_within(one, 0, inf) if "row" in names else _on_a_map(one) for one in pair)
        if len(pair) == 2 < len(columns) and "z" not in by_words and all(placed):
            yield from pair


def _lies_within(column: ColumnProfile, low: float, high: float) -> bool:
    """Whether it has more values than a yes or no, and nearly all lie between the limits."""
    inside = (low <= column.values) & (column.values <= high)
    return len(np.unique(column.values)) > 2 and bool(inside.mean() > NEARLY_ALL)


def _on_a_map(column: ColumnProfile) -> bool:
    """Whether its numbers are a small patch far from 0, as a study area's degrees or metres are."""
    sizes = np.abs(column.values)
    return bool(len(sizes) and (np.ptp(sizes) < sizes.min() / 10 or sizes.min() > 1e5))
