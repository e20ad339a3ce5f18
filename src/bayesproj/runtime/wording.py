"""Numbers, notes and users' text as the library, the command line and the report put them."""

import math
import warnings
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

#: A longer list, of names or of findings, is cut short.
MOST_LISTED = 8
_MOST_LETTERS = 60


class FitNote(UserWarning):
    """Something to know about a fit. The model's record keeps it too."""


def warn_of(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, FitNote, stacklevel=4)


def plain(value: object) -> str:
    """Text on one line, with control characters spelt out, so that no terminal acts on them."""
    return "".join(
        letter if letter.isprintable() else letter.encode("unicode_escape").decode()
        for letter in str(value)
    )


def percent(share: float | None) -> str:
    """A share with a decimal place, never rounded to none or to all."""
    if share is None or math.isnan(share):
        return "-"
    if 0 < share < 1e-5:
        return "<0.001%"
    if 0.9995 <= share < 1 - 1e-12:
        return ">99.9%"
    return f"{100 * share:.2g}%" if 0 < share < 0.001 else f"{share:.1%}"


def counted(count: float, unit: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    plural = {"axis": "axes"}.get(unit, unit + ("es" if unit.endswith(("s", "ch")) else "s"))
    return f"{count:,.10g} {unit if count == 1 else plural}"


def describe_skipped(loss: Any, fate: str = "skipped") -> str:
    """A `Skipped` as a sentence."""
    of_class = "" if loss.label is None else f" of class '{loss.label}'"
    return f"{counted(loss.count, loss.unit)}{of_class} {fate}: {loss.cause.rstrip('.')}."


def quote(text: object) -> str:
    """Text in quotes, cut short if it is long."""
    text = str(text)
    return repr(text if len(text) <= _MOST_LETTERS else text[:_MOST_LETTERS] + "...")


def listing(names: Sequence[object]) -> str:
    """All of a few names, or the first and last of many."""
    if len(names) <= MOST_LISTED:
        return ", ".join(map(quote, names)) or "none"
    half = MOST_LISTED // 2
    return f"{listing(names[:half])}, ..., {listing(names[-half:])}"


def not_found(name: str, names: Sequence[str]) -> str:
    """That no column has this name, with the likeliest one meant or else the choice."""
    folded = {other.casefold(): other for other in names}
    close = get_close_matches(name.casefold(), list(folded)[:5000], 1, 0.75)
    hint = f"Did you mean {quote(folded[close[0]])}?" if close else f"There are {listing(names)}."
    return f"no column is named {quote(name)}. {hint}"
