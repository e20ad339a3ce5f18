"""A table's labels: read as they are written, checked for slips, and matched to a model's."""

import unicodedata
import warnings
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pyarrow as pa

from bayesproj.runtime.arrays import Indices, Labels
from bayesproj.runtime.quoting import listing, quote
from bayesproj.statistics.labels import check_learnable
from bayesproj.tables.numbers import TRUTHS
from bayesproj.tables.table import is_text, tidy

_SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average"}
_MANY_CLASSES = 20
_ROWS_OF_A_SLIP = 2


def read_categories(column: pa.ChunkedArray) -> tuple[list[Any], Indices]:
    """A column's distinct values, with None for an empty one, and each row's place among them."""
    kind = column.type
    if pa.types.is_floating(kind):
        column = column.cast(pa.float64())
    elif not (is_text(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        column = column.cast(pa.string())
    encoded = column.combine_chunks().dictionary_encode(null_encoding="encode")
    return list(map(_category, encoded.dictionary.to_pylist())), encoded.indices.to_numpy()


def _category(value: Any) -> Any:
    if isinstance(value, str):
        return tidy(value) or None
    return None if isinstance(value, float) and np.isnan(value) else value


class ClassMatcher:
    """Finds a model's classes in cells that may have lost their type, as all do in CSV."""

    def __init__(self, classes: Labels) -> None:
        self.classes: list[Any] = classes.tolist()
        self.textual = isinstance(self.classes[0], str)
        self._known = {tidy(label) if self.textual else label: label for label in self.classes}

    def find(self, cell: Any) -> Any:
        """The class that a cell names, or None."""
        if not self.textual:
            return self._known.get(_number(cell))
        text = str(cell)
        spellings = [text, text.removeprefix("'"), text.removesuffix(".0"), f"{text}.0"]
        if isinstance(cell, bool) or text.lower() in TRUTHS:
            spellings += [text.lower(), text.upper(), text.title()]
        return next((self._known[one] for one in spellings if one in self._known), None)

    def label(self, cell: Any) -> Any:
        """The class that a cell names or, failing that, a new label of the same type."""
        if (found := self.find(cell)) is not None:
            return found
        if self.textual:
            return str(cell)
        number = _number(cell)
        if number is None or number != int(number) or isinstance(self.classes[0], bool):
            raise ValueError(
                f"the label {quote(cell)} can't be a class of the model, which has "
                f"{listing(self.classes)}. Is --label the right column?"
            )
        return int(number)


def _number(cell: Any) -> Any:
    """Exact, so that it equals and hashes as the integer that it spells."""
    try:
        number = Decimal(TRUTHS.get(cell.lower(), cell) if isinstance(cell, str) else cell)
    except InvalidOperation:
        return None
    return number if number.is_finite() and number.adjusted() < 19 else None


def check_classes(counts: Mapping[Any, int], column: str) -> None:
    """Refuse labels that are no classes, and classes that are slips of the keyboard."""
    if len(counts) > _MANY_CLASSES and 1 in counts.values():
        numbers = [_number(str(label).replace(",", ".")) for label in counts]
        if None not in numbers and any(number % 1 for number in numbers):
            raise ValueError(
                f"--label: {quote(column)} has {len(counts):,} values in {sum(counts.values()):,} "
                "rows, so it is a continuous target. Name the column of classes, or bin this one."
            )
        check_learnable(np.array(list(counts)), np.array(list(counts.values()), float))
    for label, count in counts.items():
        if count == 1 and str(label).casefold().rstrip(":") in _SUMMARY_WORDS:
            raise ValueError(f"the one row labelled {quote(label)} sums up others. Delete it.")
    # A data frame writes 1 as 1.0 once its column has a gap, so two files easily disagree.
    if len(twins := sorted(str(label) for label in counts if f"{label}.0" in counts)) > 1:
        raise ValueError(
            f"the labels {listing(twins)} are also written with '.0', which would split each "
            "class in two. Spell them alike."
        )
    _check_spellings(counts)


def _check_spellings(counts: Mapping[Any, int]) -> None:
    commonest: dict[str, Any] = {}
    for label in sorted(counts, key=lambda label: -counts[label]):
        spelling = unicodedata.normalize("NFKC", str(label)).casefold()
        usual = commonest.setdefault(" ".join(spelling.split()).removesuffix("."), label)
        if usual == label:
            continue
        pair = (
            f"the labels {quote(usual)} ({counts[usual]:,} of the rows) and {quote(label)} "
            f"({counts[label]:,}) differ only in case, spacing or punctuation"
        )
        if counts[label] <= _ROWS_OF_A_SLIP < counts[usual]:
            raise ValueError(f"{pair}. Spell them alike, or tell them further apart.")
        if len(spelling) > 1:  # single letters often are classes in both cases
            warnings.warn(f"{pair}, and are kept as two classes.", stacklevel=2)
