"""Labels on a scene's grid, whether they came from polygons, points or a label raster.

A pixel's position is its row × the scene's width + its column.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from itertools import permutations
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Indices, Labels, Mask
from bayesproj.runtime.limits import check_class_count
from bayesproj.scenes.labels.pixels import pixel_centres, stripe_rows
from bayesproj.scenes.reading.bands import BandSource
from bayesproj.scenes.reading.fill import FILL_CODES, storable
from bayesproj.scenes.reading.grid import Grid, NoOverlap, Window, locate
from bayesproj.scenes.reading.resampling import OpenFiles, Resampling
from bayesproj.statistics.dataset import Skipped
from bayesproj.statistics.labels import encode_classes

CONTESTED = "claimed by more than one class"


class Runs(NamedTuple):
    """Stretches of a row whose pixels are in one group, in reading order."""

    starts: Indices
    lengths: Indices
    groups: Indices

    @staticmethod
    def of(positions: Indices, groups: Labels, width: int) -> "Runs":
        """From pixels in reading order, and the group of each."""
        begins = (np.diff(positions, prepend=-2) != 1) | (positions % width == 0)
        begins[1:] |= groups[1:] != groups[:-1]
        firsts = np.flatnonzero(begins)
        lengths = np.diff(firsts, append=len(begins)).astype(np.int32)
        return Runs(positions[firsts], lengths, groups[firsts])

    @staticmethod
    def joined(parts: Iterable["Runs"]) -> "Runs":
        return Runs(*map(np.concatenate, zip(np.empty((3, 0), np.int32), *parts, strict=True)))

    def take(self, index: Indices | slice) -> "Runs":
        return Runs(*(column[index] for column in self))

    def pixels(self) -> tuple[Indices, Indices]:
        """The position and the group of every pixel."""
        return _ranges(self.starts, self.lengths), self.groups.astype(np.intp).repeat(self.lengths)

    def batches(self, size: int = 2**21) -> Iterator[tuple[Indices, Indices]]:
        """The `pixels`, about `size` at a time."""
        firsts = np.flatnonzero(np.diff(self.lengths.cumsum() // size, prepend=-1)).tolist()
        for first, last in zip(firsts, [*firsts[1:], None], strict=False):
            yield self.take(slice(first, last)).pixels()

    def groups_at(self, positions: Indices) -> Indices:
        """The group that each of some pixels lies in, or -1."""
        runs = np.searchsorted(self.starts, positions, side="right") - 1
        inside = positions < np.append(self.starts + self.lengths, -1)[runs]
        return np.where(inside, np.append(self.groups, -1)[runs], -1)

    def patches(self, y: Labels, width: int) -> Indices:
        """For each run, the first run of its patch, given the class of each run.

        A patch is pixels of one class that touch at sides or corners.
        """
        starts = self.starts + self.starts // width  # one extra column keeps the rows' ends apart
        stops = starts + self.lengths
        first = np.searchsorted(stops, starts - width - 1)
        count = np.searchsorted(starts, stops - width - 1, side="right") - first
        beside = np.flatnonzero(stops[:-1] == starts[1:])
        later = np.append(np.repeat(np.arange(len(starts)), count), beside + 1)
        earlier = np.append(_ranges(first, count), beside)
        alike = y[later] == y[earlier]
        return lowest_connected(len(starts), later[alike], earlier[alike])


def in_patches(stripes: Iterable[tuple[Indices, Labels]], width: int) -> tuple[Runs, Labels]:
    """Runs whose groups are patches, and each patch's class, from stripes of labelled pixels.

    To save memory, patches are found in each stripe, and then joined where stripes meet.
    """
    parts, borders, classes, count = [], [], [], 0
    for positions, y in stripes:
        runs = Runs.of(positions, y, width)
        firsts, pieces = np.unique(runs.patches(runs.groups, width), return_inverse=True)
        classes.append(runs.groups[firsts])
        parts.append(runs := runs._replace(groups=(pieces + count).astype(np.int32)))
        rows, count = runs.starts // width, count + len(firsts)
        borders.append(runs.take(np.flatnonzero(np.isin(rows, [rows[:1], rows[-1:]]))))
    y, border = np.concatenate(classes), Runs.joined(borders)
    joins = border.groups, border.groups[border.patches(y[border.groups], width)]
    firsts, patches = np.unique(lowest_connected(count, *joins), return_inverse=True)
    for part in parts:
        part.groups[:] = patches[part.groups]
    return Runs.joined(parts), y[firsts]


def lowest_connected(count: int, first: Indices, second: Indices) -> Indices:
    """For each node of a graph, the lowest node of its component, given the ends of the edges."""
    roots = np.arange(count)
    while (apart := roots[first] != roots[second]).any():
        first, second = roots[first[apart]], roots[second[apart]]
        np.minimum.at(roots, np.maximum(first, second), np.minimum(first, second))
        while ((jumped := roots[roots]) != roots).any():
            roots = jumped
    return roots


def _ranges(starts: Indices, lengths: Indices) -> Indices:
    """The numbers of several ranges, end to end."""
    offsets: Indices = np.repeat(starts - lengths.cumsum() + lengths, lengths)
    return offsets + np.arange(len(offsets))


@dataclass(frozen=True, eq=False)
class PlacedLabels:
    """Groups of pixels, each of one class. A group is a polygon, or a patch of touching pixels.

    Attributes
    ----------
    path, files : what messages call the labels, and the files that they are read from
    runs : the pixels of `grid` that are labelled, with their groups
    y, ids : each group's class, and what its file calls it, such as a feature id
    label : the name of the field that holds the classes
    colours : of the classes that the file gives one
    skipped, notes : what was left out, and what else the user should know
    """

    path: str
    files: tuple[Path, ...]
    grid: Grid
    runs: Runs
    y: Labels
    ids: NDArray[Any]
    has_polygons: bool = False
    label: str = "class"
    colours: dict[Any, str] = field(default_factory=dict)
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()

    def without(self, unwanted: Callable[[Indices, Indices], Mask], cause: str) -> "PlacedLabels":
        """Less the pixels for whose positions and groups `unwanted` is true, which are counted."""
        parts = []
        for positions, groups in self.runs.batches():
            kept = ~unwanted(positions, groups)
            parts.append(Runs.of(positions[kept], groups[kept], self.grid.width))
        runs = Runs.joined(parts)
        count = int(self.runs.lengths.sum() - runs.lengths.sum())
        return replace(self, runs=runs, skipped=(*self.skipped, Skipped(count, "pixel", cause)))

    def outside(self, other: "PlacedLabels", cause: str = "") -> "PlacedLabels":
        return self.without(lambda positions, _: other.runs.groups_at(positions) >= 0, cause)

    def __add__(self, other: "PlacedLabels") -> "PlacedLabels":
        """The labels of two files. A pixel that they give different classes is left out."""
        y, offset = common_labels([self.y, other.y]), len(self.y)

        def is_contested(positions: Indices, groups: Indices) -> Mask:
            rivals = other.runs.groups_at(positions)
            return np.asarray((rivals >= 0) & (y[groups] != y[rivals + offset]))

        ours = self.without(is_contested, CONTESTED)
        theirs = other.outside(self).runs
        runs = Runs.joined([ours.runs, theirs._replace(groups=theirs.groups + offset)])
        return replace(
            ours,
            files=self.files + other.files,
            runs=runs.take(np.argsort(runs.starts)),
            y=y,
            ids=common_labels([self.ids, other.ids]),
            has_polygons=self.has_polygons or other.has_polygons,
            colours=self.colours | other.colours,
            skipped=ours.skipped + other.skipped,
            notes=self.notes + other.notes,
        )

    def with_file_in_ids(self) -> "PlacedLabels":
        """With ids such as "7 of plots.gpkg", which stay distinct among those of other files."""
        return replace(self, ids=np.char.add(self.ids.astype(str), f" of {Path(self.path).name}"))


def place_raster(
    source: BandSource, grids: Sequence[Grid], unlabelled: float | Literal["auto"] | None
) -> list[PlacedLabels]:
    """A raster of class ids on each grid that it overlaps, read at the centres of the pixels."""
    if len(source.bands) != 1:
        raise ValueError(
            f"{source.path} has {len(source.bands)} bands, but a label raster has one, "
            "which holds a class id for each pixel."
        )
    (band,) = source.bands
    if unlabelled == "auto":
        blanks = [band.nodata or 0, *storable(FILL_CODES, band.dtype)]
    else:
        blanks = [] if unlabelled is None else [unlabelled, band.nodata or unlabelled]

    def read(rows: slice) -> tuple[Indices, Labels]:
        window = Window(rows, grid.whole.columns)
        with OpenFiles({source: resampling}) as files:
            (values,), absent = files.read([band], window), files.absent([band], window)
        labelled = np.ones(window.shape, bool) if absent is None else absent[0] == 0
        for value in blanks:
            labelled &= values != value
        if values.dtype.kind == "f":
            labelled &= np.abs(values) < np.float32(2**63)  # which NaN fails too
        check_class_count(len(encode_classes(values := values[labelled])[0]))
        return np.flatnonzero(labelled) + rows.start * grid.width, values.astype(np.int64)

    placed: list[PlacedLabels] = []
    for grid in grids:
        with suppress(NoOverlap) if placed or grid is not grids[-1] else nullcontext():
            resampling = Resampling(source, grid)
            runs, y = in_patches(map(read, stripe_rows(grid)), grid.width)
            notes = () if resampling.same else (f"{source.path} was read from another grid.",)
            placed.append(
                PlacedLabels(
                    source.path, source.files, grid, runs, y, np.arange(len(y)), notes=notes
                )
            )
    return placed


def join_shared_ground(parts: Sequence[PlacedLabels]) -> Indices:
    """For the groups of several scenes in turn, the first group that lies on the same ground.

    Two groups overlap if a run of one starts inside the other, so only those starts are looked up.
    """
    offsets = np.cumsum([0, *(len(part.y) for part in parts)])
    edges = [np.empty((2, 0), np.intp)]
    for (at, ours), (other, theirs) in permutations(enumerate(parts), 2):
        centres, grid = pixel_centres(ours.runs.starts, ours.grid), theirs.grid
        across, down = np.floor(locate(centres, ours.grid.crs, grid)).T
        inside = (across >= 0) & (across < grid.width) & (down >= 0) & (down < grid.height)
        found = theirs.runs.groups_at(np.where(inside, down * grid.width + across, -1))
        pairs = np.stack([ours.runs.groups + offsets[at], found + offsets[other]])
        edges.append(pairs[:, found >= 0])
    return lowest_connected(offsets[-1], *np.hstack(edges))


def common_labels(parts: Sequence[Labels]) -> Labels:
    """Labels end to end. If some files have numbers and others text, all become text."""
    parts = [labels for labels in parts if len(labels)] or parts
    mixed = len({labels.dtype.kind in "OU" for labels in parts}) > 1
    return np.concatenate([labels.astype(str) if mixed else labels for labels in parts])
