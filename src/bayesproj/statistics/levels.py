"""Cells of text as numbers that a matrix can hold: written numerals, and the codes of levels.

A level's code depends on its text alone, so batches, folds and models need no shared dictionary.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any, TypeAlias

import numpy as np

from bayesproj.statistics.labels import TRUTHS, as_number

#: Among numbers these mean a missing value. Among levels they are levels, as in "+" and "-".
NO_NUMBER = frozenset(["none", "unknown", "-", "--"])
#: The spellings of a missing value, in lower case. Among labels they are text like any other.
MISSING = NO_NUMBER.union(
    ["", "na", "n/a", "n.a.", "<na>", "nan", "null", "missing", "?", "."]
    + [f"#{error}" for error in ("n/a", "div/0!", "value!", "ref!", "name?", "num!", "null!")]
)
#: A number as programs write it. Python and Arrow both understand this pattern.
PLAIN_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"

#: Whether a cell says that a value is below a limit of detection, without giving the limit.
is_undetected = re.compile(
    r"(?i)(<|b|below)\s*(l?lo[dq]|[lm]?dl|m?rl|lor|detection( limit)?)|b\.d\.(l\.)?|n\.?d\.?"
    r"|not detected|trace"
).fullmatch
#: Whether a cell is meant as a number, though it may be ambiguous or unreadable.
looks_numeric = re.compile(
    r"(?i)[-+−(<>≤≥=$€£¥\s]*(\d{1,3}([.,'’\s]\d{3})+([.,]\d*)?|\d+[.,]?\d*|[.,]\d+|inf)"
    r"(e[-+]?\d+)?\s*[-)%$€£]?|true|false"
).fullmatch

_is_plain = re.compile(PLAIN_NUMBER).match
_has_thousands = re.compile(r"[-+]?[1-9]\d{0,2}([,'’\s]\d{3})+(\.\d*)?").fullmatch
_is_ambiguous = re.compile(r"[-+]?\d+,\d+").fullmatch
_CURRENCY = re.compile(r"\s*[$€£¥]\s*")
_SIGNS_AROUND = re.compile(r"^[<>≤≥]=?\s*|\s*[%+]$")
_SWAP_MARKS = str.maketrans(".,", ",.")
#: For each column that is a category, by its number, the text of each code.
Levels: TypeAlias = Mapping[int, Mapping[float, str]]

#: A column with at most this many values may be a category although most of them are numbers.
FEW_LEVELS = 12
#: A level with fewer rows is too rare to learn from, and a word that rare among numbers is a typo.
LEAST_ROWS = 5


def read_number(cell: str, decimal: str = ".", decimal_is_certain: bool = False) -> float | None:
    """The number that a cell spells, NaN if the cell is missing, or None if it is unreadable.

    Signs for currency and per cent are dropped. A value below a limit is half of the limit, or 0
    if the limit is not given, and a value above a limit is the limit. `1,040` may be 1040 or 1.04,
    so it is read only if it is money or the `decimal` mark is certain.
    """
    text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    if text in MISSING:
        return math.nan
    if text in TRUTHS or is_undetected(text):
        return TRUTHS.get(text, 0)
    digits, is_money = _CURRENCY.subn("", _SIGNS_AROUND.sub("", text), count=1)
    if is_money and digits.startswith("(") and digits.endswith(")"):  # how accounts write a debt
        digits = "-" + digits[1:-1]
    if decimal == ",":
        digits = digits.translate(_SWAP_MARKS)
    if _has_thousands(digits) and (decimal_is_certain or is_money or not _is_ambiguous(digits)):
        digits = re.sub(r"[,'’\s]", "", digits)
    if not _is_plain(digits):
        return None
    number = float(digits)
    return number - abs(number) / 2 if text.startswith(("<", "≤")) else number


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
