"""Two class maps of the same ground, as one map of the transitions between their classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayesproj.runtime.colours import to_rgb
from bayesproj.runtime.files import PathLike
from bayesproj.runtime.wording import listing
from bayesproj.scenes.assessment import class_map
from bayesproj.scenes.assessment.class_map import ClassMap
from bayesproj.scenes.mapping.geotiff import drafts
from bayesproj.scenes.mapping.legend import Legend
from bayesproj.scenes.mapping.windows import Layer
from bayesproj.scenes.reading.grid import Window
from bayesproj.statistics.dataset import Skipped


@dataclass(frozen=True)
class Change:
    """What `change` returns. Its areas carry both maps' mistakes: `assess` estimates true ones.

    Attributes
    ----------
    transitions : a dictionary for each pair of classes that occurs, changed or not. It has `from`
        and `to`; the pair's `name` and `id` in the map; and `pixels`, `mapped_ha` (None without a
        CRS) and `mapped_share`.
    changed_share : the share of the compared area whose class differs
    skipped, notes : the pixels that were not compared, and what else there is to know
    """

    transitions: list[dict[str, Any]]
    changed_share: float
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]


def change(before: Any, after: Any, path: PathLike | None = None) -> Change:
    """Compare two class maps by the names of their classes, whatever their ids and grids.

    Parameters
    ----------
    before, after : rasters of class ids, from any program, or arrays of ids or names
        They are compared over the extent of `before`, on the finer of the two grids.
    path : a GeoTIFF to write, with a class such as "forest to crop" for each transition

    Returns
    -------
    Change

    Examples
    --------
    >>> before = np.array([["crop", "forest", "forest"]])
    >>> found = change(before, np.array([["crop", "crop", "forest"]]))
    >>> [each["name"] for each in found.transitions]
    ['crop to crop', 'forest to crop', 'forest to forest']
    """
    maps = ClassMap(before), ClassMap(after)
    if bool(maps[0].key.names) != bool(maps[1].key.names):
        raise ValueError(
            f"of {maps[0].path} and {maps[1].path}, one names its classes and one only numbers "
            "them, so they can't be matched. If its names are in an .aux.xml file, keep that too."
        )
    first, second = class_map.on_one_grid(*maps)
    spellings = {
        spell(str(label)): label for spell in (str.casefold, str) for label in first.labels
    }
    old = first.labels
    new = [
        spellings.get(str(own), spellings.get(str(own).casefold(), own)) for own in second.labels
    ]
    pixels, areas = class_map.cross_table(first, second)
    if not (pairs := np.argwhere(pixels[:-1, :-1]).tolist()):
        raise ValueError(f"no pixel has a class in both {first.path} and {second.path}.")
    transitions = [
        {
            "from": old[i],
            "to": new[j],
            "name": class_map.transition_name(old[i], new[j]),
            "id": number,
            "pixels": int(pixels[i, j]),
            "mapped_ha": float(areas[i, j]) if first.ground.in_hectares else None,
            "mapped_share": float(areas[i, j] / areas[:-1, :-1].sum()),
        }
        for number, (i, j) in enumerate(pairs, 1)
    ]
    if path is not None:
        colours = second.colours(second.labels)
        pale = [f"#{bytes(191 + value // 4 for value in to_rgb(own)).hex()}" for own in colours]
        shades = [pale[j] if old[i] == new[j] else colours[j] for i, j in pairs]
        legend = Legend.of(np.array([each["name"] for each in transitions]), colours=shades)
        ids, grid = np.zeros(pixels.shape, legend.ids.dtype), first.grid
        ids[*np.transpose(pairs)] = legend.ids
        layer, inputs = Layer(["transition"], ids.dtype, 0), first.scene.files + second.scene.files
        with drafts([Path(path)], [layer], grid, inputs, tiled=False) as (draft,):
            draft.legend = legend
            for rows, own in class_map.paired_stripes(first, second):
                window = Window(rows, grid.whole.columns)
                draft.write(ids.take(own).reshape(1, *window.shape), window)
    unpaired = Skipped(int(pixels.sum() - pixels[:-1, :-1].sum()), "pixel", "no class in a map")
    return Change(
        transitions,
        sum(each["mapped_share"] for each in transitions if each["from"] != each["to"]),
        (unpaired,) * (unpaired.count > 0),
        (*first.ground.notes, *_notes(*maps, new)),
    )


def _notes(first: ClassMap, second: ClassMap, new: list[Any]) -> Iterator[str]:
    contexts = first.key.context, second.key.context
    if all(contexts) and contexts[0] != contexts[1]:
        yield (
            f"The maps were made with different spatial contexts: {contexts[0]}, and then "
            f"{contexts[1]}. That shows as change at edges and in small patches. Map both with "
            "the same --context."
        )
    if lone := [label for label in first.labels + new if (label in new) != (label in first.labels)]:
        yield f"Only one of the maps has {listing(lone)}, so all of that counts as change."
