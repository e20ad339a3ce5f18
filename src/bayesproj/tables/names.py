"""Lists of names on the command line: `a,b`, `band*`, and ranges `b1:b9` or `400-700nm`."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from bayesproj.runtime.wording import not_found

_POSITION = re.compile(r"(\d+(?:\.\d+)?)\s*(nm)?")
_INTERVAL = re.compile(r"(\d+\.?\d*)(?:\s*[-:]\s*(\d+\.?\d*))?\s*(nm)?")


def match_names(
    lists: Iterable[str],
    names: Sequence[str],
    flag: str,
    wavelengths: Sequence[float] | None = None,
) -> list[str]:
    """The names that the lists pick, in the order of `names`. Every item must pick some.

    An exact name always means itself, whatever commas, colons or stars it holds. A range of numbers
    picks by `wavelengths` or, without those, among the names that are numbers.
    """
    place = {name: index for index, name in enumerate(names)}
    picked: set[str] = set()
    for text in lists:
        for item in [text] if text in place else filter(None, map(str.strip, text.split(","))):
            first, _, last = item.partition(":")
            if item in place:
                picked.add(item)
            elif first in place and last in place:
                start, stop = sorted((place[first], place[last]))
                picked.update(names[start : stop + 1])
            elif found := [name for name in names if fnmatchcase(name, item)]:
                picked.update(found)
            else:
                picked.update(_within(item, names, wavelengths, flag))
    return [name for name in names if name in picked]


def positions_of(names: Iterable[str]) -> dict[str, float]:
    """The names that are numbers, with or without "nm", as such."""
    return {name: float(found[1]) for name in names if (found := _POSITION.fullmatch(name))}


def wavelengths_of(names: Sequence[str]) -> tuple[float, ...] | None:
    """Names such as `400 nm` as nanometres. Bare numbers could as well be Raman shifts."""
    positions = positions_of(name for name in names if name.endswith("nm"))
    return tuple(positions.values()) if len(positions) == len(names) else None


def _within(
    item: str, names: Sequence[str], wavelengths: Sequence[float] | None, flag: str
) -> list[str]:
    positions = dict(zip(names, wavelengths, strict=True)) if wavelengths else positions_of(names)
    interval = _INTERVAL.fullmatch(item)
    if not (positions and interval and (interval[2] or interval[3])):
        raise ValueError(f"{flag}: {not_found(item, names)}")
    low, high = sorted((float(interval[1]), float(interval[2] or interval[1])))
    if found := [name for name, position in positions.items() if low <= position <= high]:
        return found
    raise ValueError(
        f"{flag}: no band lies at {item}. They run from {min(positions.values()):g} to "
        f"{max(positions.values()):g}{' nm' if wavelengths else ''}."
    )
