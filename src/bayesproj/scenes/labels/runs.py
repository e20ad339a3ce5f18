"""Labelled pixels, run-length encoded: their memory grows with outlines and not with areas.

A pixel's position is its row × the scene's width + its column.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Indices, Labels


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
