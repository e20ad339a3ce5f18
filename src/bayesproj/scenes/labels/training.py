"""The labelled pixels of one scene or several, as the rows that a fit takes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Indices, Labels
from bayesproj.scenes.labels.census import Census, name_classes
from bayesproj.scenes.labels.groups import centres_on, join_shared_ground, spatial_blocks
from bayesproj.scenes.labels.pixels import (
    labelled_batches,
    neighbourhoods,
    pixels_at,
)
from bayesproj.scenes.labels.placed import (
    OUTSIDE,
    PlacedLabels,
    common_labels,
    groups_at,
    ids_with_files,
)
from bayesproj.scenes.reading.reader import reading
from bayesproj.scenes.reading.sampling import sample_pixels
from bayesproj.scenes.reading.scene import Scene
from bayesproj.scenes.reading.workers import Progress
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.statistics.labels import encode, match
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary


class LabelledScene(NamedTuple):
    """A scene with labels on it. Pixels that `excluded` labels too are left out, as in a test."""

    scene: Scene
    labels: PlacedLabels
    excluded: PlacedLabels | None = None


@dataclass(frozen=True, eq=False)
class TrainingPixels:
    """Scenes with labels on them. Each method reads afresh, and only where there are labels.

    Pixels come scene by scene and in reading order, however the files are tiled.

    Attributes
    ----------
    parts : the labelled scenes, which all have the same bands
    classes : those of a model, if the labels are to be spelt as these are
    """

    parts: tuple[LabelledScene, ...]
    classes: Labels | None = None

    @property
    def files(self) -> tuple[Path, ...]:
        """Every file that is read."""
        holders = [part.scene for part in self.parts] + [part.labels for part in self.parts]
        return tuple(dict.fromkeys(file for holder in holders for file in holder.files))

    def arrays(self) -> tuple[NDArray[Any], Labels, Indices]:
        """X, y and groups of every pixel, as `BayesProjection.fit` and scikit-learn take them."""
        census = self.census()
        batches = list(self.batches(census))
        census.check_classes()
        X, y, groups, numbers = (
            np.concatenate([getattr(rows, name) for rows in batches])
            for name in ("X", "y", "groups", "numbers")
        )
        self._refuse_labels_as_a_band(X, y)
        return X, y, self._with_blocks(groups, y, numbers, self._group_counts(census))

    def dataset(self, seed: int = 0, progress: Progress | None = None) -> Dataset:
        """The pixels' statistics and a bounded sample of them, with what was skipped and why."""
        census, scene = self.census(), self.parts[0].scene
        summary = Summary.of_batches(self.batches(census, progress), seed)
        if self.classes is None:  # a model can be scored without one of the classes
            census.check_classes()
        sample, counts = summary.sample, self._group_counts(census)
        self._refuse_labels_as_a_band(sample.X, sample.y)
        numbers, whole_groups = np.asarray(sample.numbers), np.asarray(sample.groups)
        groups = self._with_blocks(whole_groups, sample.y, numbers, counts)
        ids = ids_with_files([part.labels for part in self.parts])[whole_groups]
        summary = replace(summary, sample=replace(sample, groups=groups))
        polygons = any(part.labels.is_polygon.any() for part in self.parts)
        return Dataset(
            summary.rereading(lambda: self.batches(self.census())),
            wavelengths=scene.wavelengths,
            unit="pixel",
            grouping="polygon" if polygons else "patch",
            group_counts=counts,
            skipped=self.skipped(census),
            notes=self._notes(census, counts, "polygon" if polygons else "patch"),
            imagery=scene.imagery,
            surroundings=partial(self.surroundings, numbers),
            whole_scene=lambda: np.vstack([sample_pixels(part.scene) for part in self.parts]),
            group_ids=dict(zip(groups.tolist(), ids.tolist(), strict=True)),
            colours={k: v for part in self.parts for k, v in part.labels.colours.items()},
        )

    def census(self) -> Census:
        """Empty counts, for `batches` to fill."""
        is_polygon = np.concatenate([part.labels.is_polygon for part in self.parts])
        return Census(self.parts[0].scene, *self._encoded, is_polygon)

    def skipped(self, census: Census) -> tuple[Skipped, ...]:
        """The shapes and pixels that a finished pass left out."""
        return (*(each for part in self.parts for each in part.labels.skipped), *census.skipped)

    def batches(self, census: Census, progress: Progress | None = None) -> Iterator[Rows]:
        """The usable pixels. Their `numbers` count through all pixels of all the scenes."""
        for at in range(len(self.parts)):
            for rows in self.batches_of(at, census, progress):
                yield replace(rows, groups=self._joined_groups[rows.groups])
        if census.kept.any():
            return
        path = self.parts[0].labels.path
        if census.trained_on:
            raise ValueError(
                f"every pixel that {path} labels is a training pixel too. Test on other ground, "
                "or leave --test out to hold out polygons in turn."
            )
        census.check_classes()
        raise ValueError(
            f"{path} labels no pixel of the scene. If it is a raster, set the value that means "
            "no label with --unlabelled."
        )

    def batches_of(self, at: int, census: Census, progress: Progress | None) -> Iterator[Rows]:
        """The usable pixels of one scene. Their `groups` count through those of all the scenes."""
        (scene, placed, excluded), (labels, group_codes) = self.parts[at], self._encoded
        first_group = sum(len(part.labels.y) for part in self.parts[:at])
        with reading(scene) as reader:
            for n_rows, (positions, groups, contested) in labelled_batches(reader, placed):
                if progress is not None:
                    progress(self.starts[at] + n_rows * scene.grid.width, self.starts[-1])
                census.contested += contested
                if not len(positions):
                    continue
                groups = groups + first_group
                X, lost = pixels_at(reader, positions)
                census.count(scene, positions, groups, lost)
                kept = lost == 0
                if excluded is not None:
                    kept &= groups_at(excluded, scene.grid, positions) < 0
                    census.trained_on += int(np.count_nonzero((lost == 0) & ~kept))
                if not kept.all():
                    X, positions, groups = X[kept], positions[kept], groups[kept]
                census.kept[groups] = True
                if len(X):
                    present, codes = encode(group_codes[groups])
                    rows = Rows(scene.calibrated(X), labels[present], codes, None, groups)
                    yield replace(rows, names=self.names, numbers=positions + self.starts[at])

    def surroundings(
        self, numbers: Indices, rows: Indices, radius: int
    ) -> tuple[NDArray[Any], Indices]:
        """The pixels around those numbered `numbers[rows]`, as `Dataset.surroundings` has them."""
        values: list[NDArray[Any]] = []
        index = np.empty((len(rows), 2 * radius + 1, 2 * radius + 1), np.intp)
        for scene, own, positions in self._by_scene(numbers[rows]):
            _, X, found = neighbourhoods(scene, positions, radius)
            index[own] = np.where(found < 0, -1, found + sum(map(len, values)))
            values.append(X)
        return np.concatenate(values), index

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the bands."""
        return self.parts[0].scene.names

    @cached_property
    def starts(self) -> list[int]:
        """The number of each scene's first pixel, and then the count of all pixels."""
        sizes = [part.scene.grid.height * part.scene.grid.width for part in self.parts]
        return [sum(sizes[:at]) for at in range(len(sizes) + 1)]

    @cached_property
    def _encoded(self) -> tuple[Labels, Indices]:
        """The sorted classes, and an index into them for the groups of each scene in turn."""
        labels, codes = encode(common_labels([part.labels.y for part in self.parts]))
        if self.classes is None:
            return labels, codes
        labels, order = encode(np.array(match(labels.tolist(), self.classes)))
        return labels, order[codes]

    @cached_property
    def _joined_groups(self) -> Indices:
        return join_shared_ground([(part.labels, part.scene.grid) for part in self.parts])

    def _by_scene(self, numbers: Indices) -> Iterator[tuple[Scene, Indices, Indices]]:
        """Each scene that holds some numbered pixels, which those are, and their positions."""
        owners = np.searchsorted(self.starts, numbers, side="right") - 1
        for at in np.unique(owners).tolist():
            own = np.flatnonzero(owners == at)
            yield self.parts[at].scene, own, numbers[own] - self.starts[at]

    def _group_counts(self, census: Census) -> dict[Any, int]:
        labels, codes = self._encoded
        pairs = np.unique((self._joined_groups * len(labels) + codes)[census.kept])
        present, counts = np.unique(pairs % len(labels), return_counts=True)
        return dict(zip(labels[present].tolist(), counts.tolist(), strict=True))

    def _with_blocks(
        self, groups: Indices, y: Labels, numbers: Indices, counts: dict[Any, int]
    ) -> Indices:
        """The groups of some pixels, after each class that has only one is cut into blocks."""
        groups = groups.copy()
        for label in [label for label, count in counts.items() if count == 1]:
            own = np.flatnonzero(y == label)
            found = list(self._by_scene(numbers[own]))
            points = np.empty((len(own), 2))
            for scene, some, positions in found:
                points[some] = centres_on(found[0][0].grid, positions, scene.grid)
            groups[own] = groups.max() + 1 + spatial_blocks(points)
        return groups

    def _notes(self, census: Census, counts: dict[Any, int], grouping: str) -> tuple[str, ...]:
        notes = [note for part in self.parts for note in part.scene.notes + part.labels.notes]
        outside = {
            str(each.label): each.label for each in self.skipped(census) if each.cause == OUTSIDE
        }
        if absent := sorted(outside.keys() - set(map(str, self._encoded[0].tolist()))):
            named = name_classes([outside[label] for label in absent])
            notes.append(f"Left out, as lying wholly outside the scene: {named}.")
        notes += census.notes
        if single := [label for label, count in counts.items() if count == 1]:
            notes.append(
                f"With a single {grouping} to hold out, spatial blocks of it stand in for "
                f"{name_classes(single)}. Blocks are alike, so that accuracy is optimistic."
            )
        return tuple(dict.fromkeys(notes))

    def _refuse_labels_as_a_band(self, X: NDArray[Any], y: Labels) -> None:
        """A pattern such as *.tif easily takes in the label raster, or a copy of it."""
        if y.dtype.kind not in "iu" or y.min() == y.max():
            return
        for band, values in zip(self.parts[0].scene.bands, X.T, strict=True):
            if len(band.source.bands) == 1 and np.array_equal(values, y):
                raise ValueError(
                    f"{band.source.path} is among the scene's bands, but holds the labels "
                    "themselves, which would give the answers away. Leave it out of the scene's "
                    "files."
                )
