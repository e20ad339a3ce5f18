"""The labelled pixels of one scene or several, as the rows that a fit takes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Floats, Indices, Labels
from bayesproj.runtime.wording import listing
from bayesproj.scenes.labels.pixels import MOST_BYTES, neighbourhoods, pixel_centres, pixels_at
from bayesproj.scenes.labels.placed import PlacedLabels, common_labels, join_shared_ground
from bayesproj.scenes.reading.missing import (
    N_CAUSES,
    PARTLY,
    Cause,
    Losses,
    account,
    advice_on_gaps,
    by_cause,
)
from bayesproj.scenes.reading.overview import sample_pixels
from bayesproj.scenes.reading.reader import reading
from bayesproj.scenes.reading.scene import Scene
from bayesproj.scenes.reading.workers import Progress
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.statistics.labels import encode, match, show
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import N_FOLDS


class Census:
    """Counts that grow as pixels are read. `codes` are each group's index into the `labels`.

    Attributes
    ----------
    kept : whether each group has a usable pixel
    by_cause : for each class, its usable pixels and then those lost to each cause
    """

    def __init__(self, labels: Labels, codes: Indices) -> None:
        self._labels, self._codes = labels, codes
        self.kept = np.zeros(len(codes), bool)
        self.by_cause = np.zeros((len(labels), N_CAUSES), np.intp)
        self._incomplete: dict[int, tuple[Scene, Indices]] = {}

    def count(self, scene: Scene, positions: Indices, groups: Indices, lost: Losses) -> None:
        codes, self.kept[groups[lost == 0]] = self._codes[groups], True
        cells = np.bincount(codes * N_CAUSES + lost, minlength=self.by_cause.size)
        self.by_cause += cells.reshape(-1, N_CAUSES)
        for code in np.unique(codes[lost > PARTLY]):
            self._incomplete[code] = scene, positions[(codes == code) & (lost > PARTLY)]

    @property
    def skipped(self) -> list[Skipped]:
        by_class = zip(self._labels.tolist(), self.by_cause, strict=True)
        return [replace(each, label=label) for label, own in by_class for each in account(own)[0]]

    def check_classes(self) -> None:
        """Refuse to go on without a class that the user has drawn inside the region."""
        for code in np.flatnonzero(self.by_cause[:, 0] == 0).tolist():
            if list(by_cause(self.by_cause[code])) != [Cause.REGION]:
                raise ValueError(f"class {show(self._labels[code])} has no pixels{self._why(code)}")

    def _why(self, code: int) -> str:
        counts = self.by_cause[code]
        if not counts.any():
            return (
                ": its shapes hold no pixel's centre, or only pixels that another class claims "
                "too. Draw larger ones, or see whether --all-touched is right for them."
            )
        causes = "; ".join(f"{each.count:,} are {each.cause}" for each in account(counts)[0])
        if code not in self._incomplete:
            return f" left: {causes}."
        scene, positions = self._incomplete[code]
        with reading(replace(scene, gaps=True)) as reader:
            band = scene.bands[np.isnan(pixels_at(reader, positions)[0]).sum(axis=0).argmax()]
        return (
            f" left: {causes}. Most lack {band.title}. Use each pixel with the bands that it has "
            "with --gaps, or leave such bands out with --bands."
        )


class TrainingPixels:
    """Scenes with labels on them. Each method reads afresh, and only where there are labels.

    Pixels are numbered through the scenes, and come in that order however the files are tiled.

    Parameters
    ----------
    scenes, labels : scenes that have the same bands, and the labels on each
    classes : those of a model, if the labels are to be spelt as these are

    Attributes
    ----------
    files : all that are read
    grouping, ids : what a group is called, and the id of each, through the scenes
    census : makes empty counts, for a pass to fill
    starts : the number of each scene's first pixel, and then the count of all pixels
    """

    def __init__(
        self, scenes: Sequence[Scene], labels: Sequence[PlacedLabels], classes: Labels | None = None
    ) -> None:
        self.scenes, self.labels, self._for_model = scenes, labels, classes is not None
        self._inputs: list[Scene | PlacedLabels] = [*scenes, *labels]
        self.files = tuple(dict.fromkeys(file for each in self._inputs for file in each.files))
        self.grouping = "polygon" if any(each.has_polygons for each in labels) else "patch"
        self.ids = common_labels([each.ids for each in labels])
        self.starts = [0, *accumulate(scene.grid.height * scene.grid.width for scene in scenes)]
        self._classes, self._codes = encode(common_labels([each.y for each in labels]))
        if classes is not None:
            self._classes, order = encode(np.array(match(self._classes.tolist(), classes)))
            self._codes = order[self._codes]
        self.census = partial(Census, self._classes, self._codes)
        self._joined = join_shared_ground(labels)

    def arrays(self) -> tuple[NDArray[Any], Labels, Indices]:
        """Read every pixel into memory.

        Returns
        -------
        X, y, groups
            As `BayesClassifier.fit` and scikit-learn take them.
        """
        X, y, groups, numbers = self.columns(census := self.census())
        return X, y, self._with_blocks(groups, y, numbers, census)

    def dataset(self, seed: int = 0, progress: Progress | None = None) -> Dataset:
        """Summarise the pixels in bounded memory.

        Parameters
        ----------
        seed : fixes the sample
        progress : called with the pixels done and the pixels in all

        Returns
        -------
        Dataset
            With the `summary` of the pixels, their `group_counts`, and what was `skipped`.
        """
        summary = Summary.of_batches(self.batches(census := self.census(), progress), seed)
        sample = summary.sample
        self._refuse_labels_as_a_band(sample.X, sample.y)
        numbers, whole_groups = np.asarray(sample.numbers), np.asarray(sample.groups)
        groups = self._with_blocks(whole_groups, sample.y, numbers, census)
        summary = replace(summary, sample=replace(sample, groups=groups))
        return Dataset(
            summary.rereading(lambda: self.batches(self.census())),
            wavelengths=self.scenes[0].wavelengths,
            unit="pixel",
            grouping=self.grouping,
            group_counts=self._group_counts(census),
            skipped=self.skipped(census),
            notes=self.notes(census),
            imagery=self.scenes[0].imagery,
            surroundings=partial(self.surroundings, numbers),
            whole_scene=lambda: np.vstack([*map(sample_pixels, self.scenes)]),
            group_ids=dict(zip(groups.tolist(), self.ids[whole_groups].tolist(), strict=True)),
            colours={label: own for each in self.labels for label, own in each.colours.items()},
        )

    def batches(self, census: Census, progress: Progress | None = None) -> Iterator[Rows]:
        """The usable pixels. Unless a model is only scored, every class must have some."""
        first_group, names = 0, self.scenes[0].names
        for scene, labels, start in zip(self.scenes, self.labels, self.starts, strict=False):
            with reading(scene) as reader:
                size = MOST_BYTES // (reader.pixel_bytes + 32)  # with four indices to a pixel
                for positions, groups in labels.runs.batches(size):
                    (X, lost), groups = pixels_at(reader, positions), groups + first_group
                    census.count(scene, positions, groups, lost)
                    if progress is not None:
                        progress(start + int(positions[-1]), self.starts[-1])
                    if lost.any():
                        X, positions, groups = X[lost == 0], positions[lost == 0], groups[lost == 0]
                    if len(X):
                        present, codes = encode(self._codes[groups])
                        rows = Rows(scene.calibrated(X), self._classes[present], codes, names=names)
                        yield replace(rows, groups=self._joined[groups], numbers=positions + start)
            first_group += len(labels.y)
        if not (self._for_model and census.kept.any()):
            census.check_classes()
        if not census.kept.any():
            raise ValueError(
                f"{self.labels[0].path} labels no pixel of the scene. If it is a raster, set the "
                "value that means no label with --unlabelled."
            )

    def columns(self, census: Census, progress: Progress | None = None) -> list[NDArray[Any]]:
        """X, y, groups and numbers of all the `batches`."""
        fields = (
            (rows.X, rows.y, rows.groups, rows.numbers) for rows in self.batches(census, progress)
        )
        columns = [*map(np.concatenate, zip(*fields, strict=True))]
        self._refuse_labels_as_a_band(*columns[:2])
        return columns

    def skipped(self, census: Census) -> tuple[Skipped, ...]:
        """The shapes and pixels that a finished pass left out."""
        skipped = [each for labels in self.labels for each in labels.skipped] + census.skipped
        return tuple(each for each in skipped if each.count)

    def notes(self, census: Census) -> tuple[str, ...]:
        """What the user should know, after a finished pass."""
        notes = [note for each in self._inputs for note in each.notes]
        notes += advice_on_gaps(census.by_cause.sum(axis=0))
        if single := [label for label, count in self._group_counts(census).items() if count == 1]:
            notes.append(
                f"With a single {self.grouping} to hold out, spatial blocks of it stand in for "
                f"{listing(single)}. Blocks are alike, so that accuracy is optimistic."
            )
        return tuple(dict.fromkeys(notes))

    def surroundings(
        self, numbers: Indices, rows: Indices, radius: int
    ) -> tuple[NDArray[Any], Indices]:
        """The pixels around those numbered `numbers[rows]`, as `Dataset.surroundings` has them."""
        values: list[NDArray[Any]] = []
        index = np.empty((len(rows), 2 * radius + 1, 2 * radius + 1), np.intp)
        for scene, own, positions in self.by_scene(numbers[rows]):
            _, X, found = neighbourhoods(scene, positions, radius)
            index[own] = np.where(found < 0, -1, found + sum(map(len, values)))
            values.append(X)
        return np.concatenate(values), index

    def by_scene(self, numbers: Indices) -> Iterator[tuple[Scene, Indices, Indices]]:
        """Each scene that holds some numbered pixels, which those are, and their positions."""
        owners = np.searchsorted(self.starts, numbers, side="right") - 1
        for at in np.unique(owners).tolist():
            own = np.flatnonzero(owners == at)
            yield self.scenes[at], own, numbers[own] - self.starts[at]

    def centres(self, numbers: Indices) -> Floats:
        """(x, y) of some numbered pixels, each in the CRS of its scene."""
        centres = np.empty((len(numbers), 2))
        for scene, own, positions in self.by_scene(numbers):
            centres[own] = pixel_centres(positions, scene.grid)
        return centres

    def _group_counts(self, census: Census) -> dict[Any, int]:
        m = len(self._classes)
        pairs = np.unique((self._joined * m + self._codes)[census.kept])
        present, counts = np.unique(pairs % m, return_counts=True)
        return dict(zip(self._classes[present].tolist(), counts.tolist(), strict=True))

    def _with_blocks(self, groups: Indices, y: Labels, numbers: Indices, census: Census) -> Indices:
        """The groups of some pixels, after each class that has only one is cut into blocks.

        The blocks are equal slabs across the class's longest direction, one for each fold.
        """
        groups = groups.copy()
        for label in [label for label, count in self._group_counts(census).items() if count == 1]:
            points = self.centres(numbers[y == label])
            points = (points - points.mean(axis=0)) / (np.ptp(points, axis=0).max() or 1)
            direction = np.linalg.eigh(points.T @ points)[1][:, -1]
            direction *= np.sign(direction[np.abs(direction).argmax()])
            ranks = np.argsort(np.argsort((points @ direction).round(6), kind="stable"))
            groups[y == label] = groups.max() + 1 + ranks * N_FOLDS // len(ranks)
        return groups

    def _refuse_labels_as_a_band(self, X: NDArray[Any], y: Labels) -> None:
        """A pattern such as *.tif easily takes in the label raster, or a copy of it."""
        if y.dtype.kind not in "iu" or y.min() == y.max():
            return
        for band, values in zip(self.scenes[0].bands, X.T, strict=True):
            if len(band.source.bands) == 1 and np.array_equal(values, y):
                raise ValueError(
                    f"{band.source.path} is among the scene's bands, but holds the labels "
                    "themselves, which would give the answers away. Leave it out of the scene."
                )
