"""A table's labels: read as they are written, and checked for typos."""

import unicodedata
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from bayesproj.runtime.arrays import Indices, Labels
from bayesproj.runtime.wording import listing, quote
from bayesproj.statistics.labels import as_number, check_learnable
from bayesproj.tables.table import is_text, tidy

_SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average"}
_MANY_CLASSES = 20
_ROWS_OF_A_TYPO = 2


def read_categories(column: pa.ChunkedArray) -> tuple[list[Any], Indices]:
    """A column's distinct values, with None for an empty one, and each row's place among them."""
    kind = column.type
    if pa.types.is_floating(kind):
        column = column.cast(pa.float64())
    elif not (is_text(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        column = column.cast(pa.string())
    encoded = column.combine_chunks().dictionary_encode(null_encoding="encode")
    values = [tidy(one) if isinstance(one, str) else one for one in encoded.dictionary.to_pylist()]
    return [None if one == "" or one != one else one for one in values], encoded.indices.to_numpy()


def read_groups(column: pa.ChunkedArray) -> Labels:
    """Each row's group, as text. Those with none may be related, and share an empty one."""
    names, places = read_categories(column)
    return np.array(["" if name is None else str(name) for name in names], object)[places]


def check_classes(counts: Mapping[Any, int], column: str) -> None:
    """Refuse labels that are no classes, and classes that are typos."""
    if len(counts) > _MANY_CLASSES and 1 in counts.values():
        numbers = [as_number(str(label).replace(",", ".")) for label in counts]
        if None not in numbers and any(number % 1 for number in filter(None, numbers)):
            raise ValueError(
                f"--label: {quote(column)} has {len(counts):,} values in {sum(counts.values()):,} "
                "rows, so it is a continuous target. Name the column of classes, or bin this one."
            )
        check_learnable(np.array(list(counts)), np.array(list(counts.values()), float))
    for label, count in counts.items():
        if count == 1 and str(label).casefold().rstrip(":") in _SUMMARY_WORDS:
            raise ValueError(f"the one row labelled {quote(label)} sums up others. Delete it.")
    # A data frame writes 1 as 1.0 if its column has a missing value, so files easily disagree.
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
        if counts[label] <= _ROWS_OF_A_TYPO < counts[usual]:
            raise ValueError(f"{pair}. Spell them alike, or tell them further apart.")
        if len(spelling) > 1:  # single letters often are classes in both cases
            warnings.warn(f"{pair}, and are kept as two classes.", stacklevel=2)
