"""What a scene's bands are called, and how a user picks some."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

import numpy as np

from bayesproj.runtime.wording import counted

#: Band numbers from 1 and names, or text such as "1-5,7,B8A,400-900nm".
BandChoice: TypeAlias = str | Sequence[int | str]

_NUMBERED = re.compile(r"(band|layer)[ _]?\d+( of \d+)?", re.IGNORECASE)
_RANGE = re.compile(r"([\d.]+)(?:\s*[-:]\s*([\d.]+))?\s*(nm)?")
_MOST_LISTED = 12


@dataclass(frozen=True)
class Band:
    """One band of a scene.

    Attributes
    ----------
    source, index : which of the scene's files holds it, and where in that file; both from 0
    dtype : of the stored values, which become `scale * stored + offset`
    name : empty until `name_bands` has seen the whole stack, unless the file gives one
    wavelength : in nanometres
    nodata : the stored value that marks a missing pixel
    bad : whether an ENVI header's bad-band list marks it
    """

    source: int
    index: int
    dtype: np.dtype[np.generic]
    name: str = ""
    wavelength: float | None = None
    scale: float = 1.0
    offset: float = 0.0
    nodata: float | None = None
    bad: bool = False

    @property
    def title(self) -> str:
        """The band as a sentence refers to it."""
        return self.name if is_numbered(self.name) else f"band {self.name}"


def is_numbered(name: str) -> bool:
    """Whether a name, such as "band 3", tells only a band's place."""
    return bool(_NUMBERED.fullmatch(name))


def stacking_order(paths: Sequence[str]) -> list[str]:
    """The order given, unless that is a shell's alphabetical one, which puts B10 before B2."""

    def letters(path: str) -> str:
        return re.sub(r"[\W_]", "", path).lower()

    def by_number(path: str) -> list[str | int]:
        parts = re.split(r"(\d+)", path)
        return [int(part) if place % 2 else part for place, part in enumerate(parts)]

    alphabetical = list(paths) in (sorted(paths), sorted(paths, key=letters))
    return sorted(paths, key=by_number) if alphabetical else list(paths)


def name_bands(bands: Sequence[Band], paths: Sequence[str]) -> tuple[Band, ...]:
    """Give each band a name of its own: from its file's name, its header, or else its place."""
    parts = _differing_parts(paths) if len(paths) > 1 else [""]
    sizes = np.bincount([band.source for band in bands])

    def by_wavelength(band: Band) -> str:
        return f"{band.wavelength:g} nm" if band.wavelength else ""

    def in_file(band: Band) -> str:
        return by_wavelength(band) if is_numbered(band.name) or not band.name else band.name

    def by_place(band: Band) -> str:
        return f"band {band.index + 1}"

    for naming in (in_file, by_wavelength, by_place):
        own = ["" if parts[b.source] and sizes[b.source] == 1 else naming(b) or None for b in bands]
        names = [f"{parts[b.source]} {name}".strip() for b, name in zip(bands, own, strict=True)]
        if None not in own and len(set(names)) == len(names):
            break
    else:
        names = [f"band {number + 1}" for number in range(len(bands))]
    return tuple(replace(band, name=name) for band, name in zip(bands, names, strict=True))


def _differing_parts(paths: Sequence[str]) -> list[str]:
    """What is left of each file name without the words that all start or end with."""
    names = [Path(path).stem for path in paths]
    if len(set(names)) < len(names):
        names = [Path(path).absolute().as_posix() for path in paths]
    words = [re.split(r"([\W_]+)", name) for name in names]
    spare = min(map(len, words)) - 1

    def shared(lists: list[list[str]]) -> int:
        return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False))))

    start = min(shared(words), spare)
    end = min(shared([split[::-1] for split in words]), spare - start)
    return ["".join(split[start : len(split) - end]).strip("_-. /") for split in words]


def choose_bands(bands: Sequence[Band], choice: BandChoice) -> tuple[Band, ...]:
    """The bands that a choice names, in its order. A range passes over bad bands."""
    names = {band.name: band for band in bands}
    if isinstance(choice, str):
        choice = [choice] if choice in names else [item for item in choice.split(",") if item]
    chosen: list[Band] = []
    for item in choice:
        text = str(item).strip()
        named = isinstance(item, str) and text in names
        found = [names[text]] if named else _in_range(bands, text)
        if not found:
            raise ValueError(
                f"no band matches {text!r}. The scene has {list_bands(bands)}. Give names, numbers "
                f"from 1 to {len(bands)}, or ranges such as 2-5 or 400-900nm."
            )
        chosen += found
    if not chosen:
        raise ValueError("the list of bands is empty. Give names or numbers, such as 1-5,7.")
    return tuple(dict.fromkeys(chosen))


def _in_range(bands: Sequence[Band], text: str) -> list[Band]:
    try:
        first, last, in_nanometres = _RANGE.fullmatch(text).groups()  # type: ignore[union-attr]
        low, high = float(first), float(last or first)
    except (AttributeError, ValueError):
        return []
    if in_nanometres:
        found = [band for band in bands if band.wavelength and low <= band.wavelength <= high]
    elif low.is_integer() and high.is_integer() and 1 <= low <= high <= len(bands):
        found = list(bands[int(low) - 1 : int(high)])
    else:
        return []
    return [band for band in found if not (last and band.bad)]


def list_bands(bands: Sequence[Band]) -> str:
    """Such as "3 bands (red, green, blue)"."""
    return list_names(
        [f"{b.wavelength:g} nm" if b.wavelength and is_numbered(b.name) else b.name for b in bands]
    )


def list_names(names: Sequence[str]) -> str:
    shown = names if len(names) <= _MOST_LISTED else [*names[:3], "...", names[-1]]
    count = counted(len(names), "band")
    return count if all(map(is_numbered, names)) else f"{count} ({', '.join(shown)})"
