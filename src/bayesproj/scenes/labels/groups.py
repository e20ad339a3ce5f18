"""Which pixels are held out together: polygons, connected patches, or else spatial blocks."""

import numpy as np

from bayesproj.runtime.arrays import Indices, Labels
from bayesproj.scenes.labels.source import NONE, Labelled
from bayesproj.validation.splits import N_FOLDS


class Patches:
    """Finds patches of one class, touching at sides or corners, in a stream of stripes.

    `add` numbers the pieces that one stripe shows, and `merged` tells at the end which pieces
    met across stripes. Only the last row is remembered meanwhile.
    """

    def __init__(self, width: int) -> None:
        self._width, self._count = width, 0
        self._last_row: tuple[Indices, Labels, Indices] | None = None
        self._joins = [(NONE, NONE)]

    def add(self, stripe: Labelled) -> Indices:
        positions, labels, earlier = stripe.positions, stripe.labels[stripe.codes], NONE
        if self._last_row is not None:
            positions = np.concatenate([self._last_row[0], positions])
            labels, earlier = np.concatenate([self._last_row[1], labels]), self._last_row[2]
        pieces = self._count + _connected(positions, labels, self._width)
        self._count = int(pieces.max()) + 1
        self._joins.append(tuple(np.unique([earlier, pieces[: len(earlier)]], axis=1)))
        last = slice(np.searchsorted(positions, positions[-1] // self._width * self._width), None)
        self._last_row = positions[last].copy(), labels[last].copy(), pieces[last].copy()
        return pieces[len(earlier) :]

    def merged(self) -> Indices:
        """The patch of each piece. Patches are numbered in the order of their first pixels."""
        first, second = map(np.concatenate, zip(*self._joins, strict=True))
        return _components(self._count, first, second)


def _connected(positions: Indices, labels: Labels, width: int) -> Indices:
    """Each pixel's patch, found by joining runs of one class to those in the row above."""
    keys = positions + positions // width  # a gap between rows, so that their ends never touch
    begins = np.append(True, (np.diff(keys) != 1) | (labels[1:] != labels[:-1]))
    firsts = np.flatnonzero(begins)
    starts, stops = keys[firsts], keys[np.append(firsts[1:], len(keys)) - 1]
    low = np.searchsorted(stops, starts - width - 2)
    touched = np.searchsorted(starts, stops - width, side="right") - low
    below = np.repeat(np.arange(len(starts)), touched)
    above = np.arange(len(below)) + np.repeat(low - touched.cumsum() + touched, touched)
    alike = labels[firsts[below]] == labels[firsts[above]]
    patches = _components(len(starts), below[alike], above[alike])
    return np.repeat(patches, np.diff(firsts, append=len(keys)))


def _components(count: int, first: Indices, second: Indices) -> Indices:
    """The connected component of each node, numbered in the order of their lowest nodes."""
    roots = np.arange(count)
    while (apart := roots[first] != roots[second]).any():
        first, second = roots[first[apart]], roots[second[apart]]
        np.minimum.at(roots, np.maximum(first, second), np.minimum(first, second))
        while ((jumped := roots[roots]) != roots).any():
            roots = jumped
    return np.asarray((roots == np.arange(count)).cumsum()[roots] - 1)


def spatial_blocks(positions: Indices, width: int) -> Indices:
    """Cut pixels into equal slabs across their longest direction, one for each fold."""
    points = np.stack(np.divmod(positions, width), axis=1).astype(np.float64)
    points -= points.mean(axis=0)
    direction = np.linalg.eigh(points.T @ points)[1][:, -1]
    direction *= np.sign(direction[np.abs(direction).argmax()])
    ranks = np.argsort(np.argsort((points @ direction).round(6), kind="stable"))
    return ranks * N_FOLDS // len(ranks)
