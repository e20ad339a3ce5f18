"""The levels of categories, as numbers that a matrix of rows can hold.

A level's code depends on its text alone, so batches, folds and models need no shared dictionary.
"""

import unicodedata
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any, TypeAlias

import numpy as np

from bayesproj.statistics.labels import as_number
from bayesproj.statistics.numerals import MISSING, NO_NUMBER, is_undetected, looks_numeric

#: For each column that is a category, by its number, the text of each code.
Levels: TypeAlias = Mapping[int, Mapping[float, str]]

#: A column with at most this many values may be a category although most of them are numbers.
FEW_LEVELS = 12
#: A level with fewer rows is too rare to learn from, and a word that rare among numbers is a typo.
LEAST_ROWS = 5


def level_of(cell: Any) -> str:
    """A cell as the text of its level, which is empty if it is missing."""
    text = unicodedata.normalize("NFC", "" if cell is None else str(cell).strip())
    return "" if text.lower() in MISSING and text.lower() not in NO_NUMBER else text


def code_of(level: str) -> float:
    """NaN if the level is missing; the number that it spells, if any; or else a hash of it.

    Case tells only the shortest levels apart, such as the genotypes Aa and AA.
    """
    if not level:
        return np.nan
    # Python would read both 1_12 and 11_2 as the number 112.
    if "_" not in level and (number := as_number(level)) is not None:
        return float(number)
    text = level.casefold() if len(level) > 2 else level
    digest = blake2b(text.encode(errors="replace"), digest_size=6).digest()
    return float(2**52 + int.from_bytes(digest))


def level_named(code: float, known: Mapping[float, str]) -> str:
    """The level that has a code: as it was written if that is `known`, or else its number."""
    return "" if np.isnan(code) else known.get(code, f"{code:.17g}")


def coded(cells: Iterable[Any]) -> tuple[list[float], dict[float, str]]:
    """The code of each cell, and the level of each code."""
    levels = list(map(level_of, cells))
    codes = list(map(code_of, levels))
    return codes, {code: level for code, level in zip(codes, levels, strict=True) if level}


def least_rows(n_rows: int) -> int:
    """How many rows a level needs to be learnt. The smallest tables must make do with fewer."""
    return min(LEAST_ROWS, max(2, n_rows // LEAST_ROWS))


def is_category(counts: Mapping[str, int]) -> bool:
    """Whether cells of text, given with their counts, are levels rather than numbers.

    Among a few different numbers, words that are no typos make a category: 1, 2, 3, "more". Among
    many, the words must be various too, as in ticket codes. Otherwise they mark a missing number.
    """
    numbers, words = [], []
    for text, count in zip(map(str.strip, counts), counts.values(), strict=True):
        if looks_numeric(text):
            numbers.append(count)
        elif text.lower() not in MISSING and not is_undetected(text):
            words.append(count)
    if len(numbers) > FEW_LEVELS:
        return len(words) > max(FEW_LEVELS, len(numbers) / FEW_LEVELS)
    return sum(words) >= LEAST_ROWS or sum(words) > sum(numbers)


def words_are_missing(words: Iterable[str], n_rows: int, has_numbers: bool, fitted: bool) -> bool:
    """Whether words in `n_rows` cells of a numeric column are missing values, rather than errors.

    Words that recur are a code, such as "refused", unless the column has nothing else. A rare one
    is a typo, which stops a fit but not a `fitted` model. An ambiguous number stops both.
    """
    return (has_numbers if n_rows >= LEAST_ROWS else fitted) and not any(map(looks_numeric, words))
