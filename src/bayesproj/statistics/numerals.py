"""Numbers as people write them in a cell: `12.5%`, `$1,040`, `<0.5`, and words for no value."""

import math
import re

from bayesproj.statistics.labels import TRUTHS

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
