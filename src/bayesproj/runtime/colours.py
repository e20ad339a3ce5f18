"""One colour for each class, the same in plots, reports and maps."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import cycle

# Six of Okabe and Ito's colours. Each later one lies farthest, in Oklab, from all before it under
# normal vision and under simulated protanopia, deuteranopia and tritanopia.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#680028", "#301890"),
    *("#10e8a0", "#605000", "#a82870", "#8878f0", "#90b880", "#c0c8f0", "#6838a8", "#d0d008"),
    *("#985848", "#383050", "#205048", "#887090", "#e0a0b8", "#782070", "#f0c078", "#585888"),
    *("#409008", "#f06068"),
)
#: The colours that readers of land-cover maps expect, and the words that call for each.
_NATURAL = {
    "#2b6cd4": "water waterbody lake river sea ocean reservoir pond",
    "#1b6b2f": "forest wood woodland tree conifer coniferous deciduous broadleaf evergreen",
    "#4c9a46": "vegetation",
    "#a9d463": "grass grassland pasture meadow herbaceous",
    "#8f8a2e": "shrub shrubland scrub bush heath savanna",
    "#f2cf4a": "crop cropland farm farmland agriculture agricultural arable cultivated",
    "#4db6ac": "wetland marsh swamp bog mangrove",
    "#d6564d": "urban built builtup building settlement city residential impervious roof",
    "#616161": "road pavement asphalt",
    "#d9bc8c": "bare barren soil sand desert rock cleared",
    "#5d2f1e": "burn burnt burned",
    "#d6f1fb": "snow ice glacier",
    "#e6e6e6": "cloud",
    "#303040": "shadow",
}
_BY_WORD = {word: colour for colour, words in _NATURAL.items() for word in words.split()}
_NEGATIONS = {"no", "non", "not"}
_ALIKE = 70  # the distance between two colours' bytes below which a legend would confuse them


def class_colours(
    labels: Iterable[object], given: Sequence[str | None] | None = None
) -> tuple[str, ...]:
    """The colour of each class, as "#rrggbb": as given, or natural, or else from the palette.

    Classes with one natural colour, such as two kinds of forest, get shades of it.
    """
    natural = [_natural(str(label)) for label in labels]
    chosen = list(given or [None] * len(natural))
    turns: Counter[str] = Counter()
    for at, colour in enumerate(natural):
        if colour and not chosen[at]:
            chosen[at] = _shade(colour, turns[colour], natural.count(colour))
            turns[colour] += 1
    taken = [to_rgb(colour) for colour in set(chosen) if colour]
    free = [c for c in PALETTE if all(math.dist(to_rgb(c), other) > _ALIKE for other in taken)]
    spare = cycle(free if len(free) >= chosen.count(None) else PALETTE)
    return tuple(colour or next(spare) for colour in chosen)


def parse_colour(text: object) -> str:
    """As "#rrggbb", a colour written that way, as "#rgb", as three bytes or by its CSS name."""
    written = str(text).strip().lower()
    if found := re.fullmatch(r"#?([0-9a-f]{6})|#([0-9a-f]{6})[0-9a-f]{2}", written):
        return f"#{found[1] or found[2]}"
    if re.fullmatch(r"#[0-9a-f]{3}", written):
        return "#" + "".join(2 * digit for digit in written[1:])
    parts = re.split(r"[,:; ]+", re.sub(r"^rgba?\(|\)$", "", written))
    if len(parts) in (3, 4) and all(re.fullmatch(r"[0-9]{1,3}", part) for part in parts[:3]):
        if max(values := [int(part) for part in parts[:3]]) < 256:
            return f"#{bytes(values).hex()}"
    elif written.isalpha():
        from matplotlib.colors import CSS4_COLORS

        if written in CSS4_COLORS:
            return str(CSS4_COLORS[written]).lower()
    raise ValueError(f"{text!r} is not a colour. Write it as #2b6cd4, as 43:108:212 or as blue.")


def to_rgb(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour[1:])
    return red, green, blue


def _natural(name: str) -> str | None:
    """The last known word decides, as the noun does in "water meadow"."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    known = [_BY_WORD.get(word) or _BY_WORD.get(word.removesuffix("s")) for word in words]
    return next(filter(None, reversed(known)), None) if _NEGATIONS.isdisjoint(words) else None


def _shade(colour: str, turn: int, count: int) -> str:
    """One of `count` steps from a colour towards white, or towards black if it is light."""
    values = to_rgb(colour)
    goal, share = 255 * (sum(values) < 1.5 * 255), 0.8 * turn / count
    return "#" + bytes(round(value + share * (goal - value)) for value in values).hex()
