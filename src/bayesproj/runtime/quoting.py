"""Names and cells as messages quote them."""

from collections.abc import Sequence
from difflib import get_close_matches

_MOST_NAMES = 8
_MOST_LETTERS = 60


def quote(text: object) -> str:
    """Text in quotes, cut short if it is long."""
    text = str(text)
    return repr(text if len(text) <= _MOST_LETTERS else text[:_MOST_LETTERS] + "...")


def listing(names: Sequence[object]) -> str:
    """All of a few names, or the first and last of many."""
    if len(names) <= _MOST_NAMES:
        return ", ".join(map(quote, names)) or "none"
    half = _MOST_NAMES // 2
    return f"{listing(names[:half])}, ..., {listing(names[-half:])}"


def not_found(name: str, names: Sequence[str]) -> str:
    """That no column has this name, with the likeliest one meant or else the choice."""
    folded = {other.casefold(): other for other in names}
    close = get_close_matches(name.casefold(), list(folded)[:5000], 1, 0.75)
    hint = f"Did you mean {quote(folded[close[0]])}?" if close else f"There are {listing(names)}."
    return f"no column is named {quote(name)}. {hint}"
