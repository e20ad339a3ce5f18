"""Reference points or polygons, laid on a class map."""

from collections import Counter
from typing import Any

import numpy as np

from bayesproj.runtime.arrays import Indices
from bayesproj.runtime.wording import listing
from bayesproj.scenes.assessment.class_map import ClassMap, transition_name
from bayesproj.scenes.labels.placed import PlacedLabels
from bayesproj.scenes.labels.shapes import Vectors, read_vectors
from bayesproj.statistics.labels import as_number, encode, match


def read_reference(given: Any, field: str | None, layer: str | None) -> Vectors:
    """Shapes whose ids are their numbers. Two fields, "before,after", give their transitions."""
    vectors, *later = (
        read_vectors(given, name or None, layer) for name in (field or "").split(",")
    )
    for after in later:
        if not np.array_equal(vectors.ids, after.ids):
            raise ValueError(f"some shapes of {vectors.path} have only one of the fields {field}.")
        vectors = vectors._replace(y=np.array([*map(transition_name, vectors.y, after.y)]))
    return vectors._replace(ids=np.arange(len(vectors.y)))


def match_labels(classes: ClassMap, vectors: Vectors) -> tuple[list[Any], Indices]:
    """The map's classes and then any others, and each shape's index into them.

    A label is matched by name, or else by the map's id, or else by name in another case. On a
    map of change, one class's name stands for its unchanged ground.
    """
    labels, (given, codes) = classes.labels.copy(), encode(vectors.y)
    names = [str(label) for label in labels]
    known: dict[Any, int] = {name.casefold(): at for at, name in enumerate(names)}
    known |= {key: at for keys in (names, classes.ids) for at, key in enumerate(keys)}
    columns = []
    for label, text in zip(given.tolist(), match(given.astype(str), np.array(names)), strict=True):
        keys = text, as_number(label), text.casefold(), transition_name(text, text).casefold()
        columns.append(next((known[key] for key in keys if key in known), len(labels)))
        if columns[-1] == len(labels):
            known[text.casefold()] = len(labels)
            labels.append(classes.key.names.get(label, label))
    if min(columns) >= len(names):
        raise ValueError(
            f"{vectors.path} has the labels {listing(given.tolist())}, and none is a class of the "
            f"map, which has {listing(names)}. Name the field of such labels with --label."
        )
    return labels, np.array(columns)[codes]


def note_numbers(vectors: Vectors, labels: list[Any], truth: Indices) -> tuple[str, ...]:
    """Say which named class each number was taken for, and refuse if the file shows otherwise."""
    taken = sorted(set(zip(vectors.y.tolist(), truth.tolist(), strict=True)))
    key = ", ".join(
        f"{given} = {labels[at]}"
        for given, at in taken
        if as_number(given) is not None and as_number(labels[at]) is None
    )
    rightly = {(at, str(label).casefold()) for at, label in enumerate(labels)}
    for field, values in vectors.fields.items() if key else ():
        pairs = set(zip(truth.tolist(), (str(each).casefold() for each in values), strict=True))
        names = {name for _, name in pairs} & {name for _, name in rightly}
        if len(names) == len(pairs) == len(taken) and not pairs <= rightly:
            raise ValueError(
                f"in the map, {key}, but the field {field!r} of {vectors.path} gives those "
                f"numbers other classes. Match the classes by name, with --label {field}."
            )
    return (f"The reference's numbers were taken as the map's ids: {key}.",) * bool(key)


def count_cells(placed: PlacedLabels, classes: ClassMap, strata: ClassMap) -> Indices:
    """Each distinct group, mapped class and stratum, and its count of pixels; (4, cells)."""
    shape = len(placed.y), len(classes.ids) + 1, len(strata.ids) + 1
    counts: Counter[int] = Counter()
    for positions, groups in placed.runs.batches():
        mapped = classes.codes_at(positions)
        cells = groups, mapped, mapped if strata is classes else strata.codes_at(positions)
        keys, sizes = np.unique(np.ravel_multi_index(cells, shape), return_counts=True)
        counts.update(dict(zip(keys.tolist(), sizes.tolist(), strict=True)))
    keys, sizes = np.array([[*counts], [*counts.values()]], np.intp)
    return np.array([*np.unravel_index(keys, shape), sizes])
