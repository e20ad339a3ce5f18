"""The levels of categories, as numbers that a matrix of rows can hold.

A level's code depends on its text alone, so batches, folds and models need no shared dictionary.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any, TypeAlias

import numpy as np

from bayesproj.statistics.labels import as_number

#: For each column that is a category, by its number, the text of each code.
Levels: TypeAlias = Mapping[int, Mapping[float, str]]

#: These say that there is no number, but are levels like any other, as in "+" and "-".
_NO_NUMBER = frozenset(["none", "unknown", "-", "--"])
#: In lower case. Among labels these are text like any other.
MISSING = _NO_NUMBER.union(
    ["", "na", "n/a", "n.a.", "<na>", "nan", "null", "missing", "?", "."]
    + [f"#{error}" for error in ("n/a", "div/0!", "value!", "ref!", "name?", "num!", "null!")]
)
#: Meant as a number, though perhaps not readable as one.
_NUMBER_LIKE = re.compile(
    r"[-+−(<>]?[$€£]?\s*(\d{1,3}([.,'’\s]\d{3})+([.,]\d*)?|\d+[.,]?\d*|[.,]\d+|inf)"
    r"(e[-+]?\d+)?\s*[-)%€]?|true|false",
    re.IGNORECASE,
)
_FEW_LEVELS = 12
#: Fewer rows of a level teach nothing, and a word that rare among numbers is a slip.
LEAST_ROWS = 5


def level_of(cell: Any) -> str:
    """A cell as the text of its level, which is empty if it is missing."""
    text = unicodedata.normalize("NFC", "" if cell is None else str(cell).strip())
    return "" if text.lower() in MISSING and text.lower() not in _NO_NUMBER else text


def code_of(level: str) -> float:
    """NaN if the level is missing; the number that it spells, if any; or else a hash of it.

    Case tells only the shortest levels apart, such as the genotypes Aa and AA.
    """
    if not level:
        return np.nan
    if (number := as_number(level)) is not None:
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

    They are if most are words, or if they take few values and the words are no slips, as in
    1, 2, 3, "more".
    """
    present = {text: n for text, n in counts.items() if text.strip().lower() not in MISSING}
    words = sum(n for text, n in present.items() if not _NUMBER_LIKE.fullmatch(text.strip()))
    few = len(present) <= _FEW_LEVELS
    return 2 * words > sum(present.values()) or (few and words >= LEAST_ROWS)
