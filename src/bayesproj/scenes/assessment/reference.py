"""Reference points or polygons, laid on a class map."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.quoting import listing
from bayesproj.scenes.assessment.class_map import ClassMap, paired_stripes
from bayesproj.scenes.assessment.estimation import SampleCells
from bayesproj.scenes.assessment.sampling import MAPPED_FIELD, WEIGHT_FIELD
from bayesproj.scenes.labels.placed import PlacedLabels
from bayesproj.scenes.labels.shapes import place_shapes
from bayesproj.scenes.labels.vectors import Vectors, read_vectors
from bayesproj.statistics.dataset import Skipped
from bayesproj.statistics.labels import as_number, encode, match

_TYPO_SHARE = 0.1  # if more of the shapes disagree, two fields do not say the same thing


class Reference(NamedTuple):
    """A reference sample on a map.

    Attributes
    ----------
    labels : the map's classes, then those that only the reference has
    cells, pixels : the sample, with classes as indices into `labels`, and each cell's pixels
    weighted : whether the points carry the weights that `sample` gave them
    """

    labels: list[Any]
    cells: SampleCells
    pixels: Indices
    has_polygons: bool
    weighted: bool
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]


def read_reference(
    classes: ClassMap, strata: ClassMap, given: Any, field: str | None, layer: str | None
) -> Reference:
    """Lay shapes on a map and on its strata, which have one grid and may be the same map."""
    vectors = read_vectors(given, field, layer)
    # Its notes are dropped: a field that disagrees with the classes may be the map's, and wrong.
    numbered = vectors._replace(ids=np.arange(len(vectors.y)), notes=())
    (placed,) = place_shapes(numbered, [classes.grid], join_points=False)
    labels, truth = _match_labels(classes, vectors)
    (groups, mapped, stratum), pixels, skipped = _count_cells(classes, strata, placed)
    (used, units), shapes = np.unique(groups, return_inverse=True), placed.ids[groups]
    has_polygons = bool(placed.is_polygon.any())
    if has_polygons:
        unused = len(placed.y) - len(used)
        skipped.append(Skipped(unused, "polygon", "no centre of a pixel that has a class"))
    weighted = WEIGHT_FIELD in vectors.fields and not has_polygons
    sizes = _design_weights(vectors)[shapes] if weighted else pixels.astype(np.float64)
    return Reference(
        labels,
        SampleCells(units, stratum, mapped, truth[shapes], sizes),
        pixels,
        has_polygons,
        weighted,
        placed.skipped + tuple(each for each in skipped if each.count),
        placed.notes + _numbers_as_names(vectors, labels, truth),
    )


def _design_weights(vectors: Vectors) -> Floats:
    """The weights that `sample` wrote, which keep its points fair to a map that was made later."""
    weights = np.array(vectors.fields[WEIGHT_FIELD].tolist(), np.float64)
    known = weights > 0  # points that were added by hand have none
    return np.where(known, weights, np.median(weights[known]) if known.any() else 1)


def _match_labels(classes: ClassMap, vectors: Vectors) -> tuple[list[Any], Indices]:
    """The map's classes and then any others, and each shape's index into them.

    A label is matched by name, or else by the map's id, or else by name in another case.
    """
    labels, (given, codes) = classes.labels, encode(vectors.y)
    names = [str(label) for label in labels]
    by_text = {name.casefold(): at for at, name in enumerate(names)}
    by_text |= {name: at for at, name in enumerate(names)}
    by_id: dict[Any, int] = {each: at for at, each in enumerate(classes.sizes.ids.tolist())}
    columns = []
    for label, text in zip(given.tolist(), match(given.astype(str), np.array(names)), strict=True):
        found = by_text.get(text), by_id.get(as_number(label)), by_text.get(text.casefold())
        columns.append(next((at for at in found if at is not None), len(labels)))
        if columns[-1] == len(labels):
            by_text[text.casefold()] = len(labels)
            labels.append(classes.key.names.get(label, label))
    if min(columns) >= len(names):
        raise ValueError(
            f"{vectors.path} has the labels {listing(given.tolist())}, and none is a class of the "
            f"map, which has {listing(names)}. Name the field of such labels with --label."
        )
    return labels, np.array(columns)[codes]


def _numbers_as_names(vectors: Vectors, labels: list[Any], truth: Indices) -> tuple[str, ...]:
    """Say which named class each number was taken for, and refuse if the file shows otherwise."""
    key = ", ".join(
        f"{given} = {labels[at]}"
        for given, at in sorted(set(zip(vectors.y.tolist(), truth.tolist(), strict=True)))
        if as_number(given) is not None and as_number(labels[at]) is None
    )
    if not key:
        return ()
    names = [str(name).casefold() for name in labels]
    for field, values in vectors.fields.items():
        # A field of the map's names that nearly always goes with the numbers shows their meaning.
        pairs = Counter(zip(truth.tolist(), (str(each).casefold() for each in values), strict=True))
        meant = {at: name for (at, name), _ in pairs.most_common()[::-1] if name in names}
        stray = len(values) - sum(pairs[pair] for pair in meant.items())
        mistaken = sum(pairs[at, name] for at, name in meant.items() if name != names[at])
        if stray <= _TYPO_SHARE * len(values) < mistaken and field != MAPPED_FIELD:
            raise ValueError(
                f"in the map, {key}, but the field {field!r} of {vectors.path} gives those "
                f"numbers other classes. Match the classes by name, with --label {field}."
            )
    return (f"The reference's numbers were taken as the map's ids: {key}.",)


def _count_cells(
    classes: ClassMap, strata: ClassMap, placed: PlacedLabels
) -> tuple[Indices, Indices, list[Skipped]]:
    """The distinct (group, mapped class, stratum) as columns, their pixels, and what is skipped."""
    shape = len(placed.y), len(classes.labels) + 1, len(strata.labels) + 1
    counts: Counter[int] = Counter()
    contested = 0
    for rows, pairs in paired_stripes(classes, strata):
        stripe = placed.stripe(rows)
        own = pairs[stripe.positions - rows.start * classes.grid.width]
        keys, sizes = np.unique(stripe.groups * shape[1] * shape[2] + own, return_counts=True)
        counts.update(dict(zip(keys.tolist(), sizes.tolist(), strict=True)))
        contested += stripe.contested
    cells = np.array(np.unravel_index(np.array([*counts], np.intp), shape))
    pixels = np.array([*counts.values()], np.intp)
    on_map, in_strata = cells[1] < shape[1] - 1, cells[2] < shape[2] - 1
    if not (kept := on_map & in_strata).any():
        raise ValueError(f"no shape of {placed.path} holds a pixel that has a class in the map.")
    causes = {
        "no class in the map": pixels[~on_map].sum(),
        "in no stratum": pixels[on_map & ~in_strata].sum(),
        "claimed by more than one class": contested,
    }
    skipped = [Skipped(int(count), "reference pixel", cause) for cause, count in causes.items()]
    return cells[:, kept], pixels[kept], skipped
