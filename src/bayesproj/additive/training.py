"""Training additive models on their log loss, by Adam with dropout and weight decay."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, islice
from typing import IO, NamedTuple

import numpy as np

from bayesproj.additive.curves import CurveBasis, fit_basis
from bayesproj.gaussians.scoring import FLOOR
from bayesproj.model.additive_member import (
    LEAST_BLOCK_ROWS,
    AdditiveMember,
    AdditiveParameters,
    relative_odds,
)
from bayesproj.projection.problem import Problem
from bayesproj.runtime.arrays import Array, Floats, Indices, slices
from bayesproj.runtime.products import unbuffered
from bayesproj.runtime.threads import thread_map
from bayesproj.search.descent import adam
from bayesproj.statistics.rows import Rows, random_keys
from bayesproj.validation.splits import Split

#: The most bytes of rows that are held at once.
PILE_BYTES = 2**24
#: About how far one step moves a weight, and how many steps it takes to reach that pace.
_RATE, _WARM_UP = 0.02, 30


class Shuffler:
    """Deals rows at random into piles, which are kept in a file and are shuffled one at a time.

    The order that comes out depends on the seed and on the rows' order, never on their batches.

    Parameters
    ----------
    file : empty, and open for writing and reading
    n_rows, width : the shape of the whole table that will be added, in single precision
    """

    def __init__(self, file: IO[bytes], n_rows: int, width: int, seed: int) -> None:
        self._file, self._width, self._seed, self._n_added = file, width, seed, 0
        self._n_piles = -(-4 * n_rows * width // PILE_BYTES)
        #: For each batch, where in the file its rows of each pile start, and where the last ends.
        self._bounds: list[Indices] = []

    def add(self, rows: Floats) -> None:
        keys = random_keys(np.arange(len(rows)) + self._n_added, self._seed)
        piles = (keys % np.uint64(self._n_piles)).astype(np.intp)
        ends = np.bincount(piles, minlength=self._n_piles).cumsum()
        self._bounds.append(4 * self._width * (self._n_added + np.r_[0, ends]))
        self._file.write(rows[np.argsort(piles, kind="stable")].astype(np.float32).tobytes())
        self._n_added += len(rows)

    def blocks(self, size: int) -> Iterator[Floats]:
        """Blocks of `size` rows without end. No row comes again until all others have come."""
        rng, waiting = np.random.default_rng(self._seed), np.empty((0, self._width), np.float32)
        for turn in count():
            if turn == 0 or self._n_piles > 1:
                pile = self._read(turn % self._n_piles)
            waiting = np.concatenate([waiting, pile.take(rng.permutation(len(pile)), axis=0)])
            while len(waiting) >= size:
                yield waiting[:size]
                waiting = waiting[size:]

    def _read(self, pile: int) -> Floats:
        content = bytearray()
        for bounds in self._bounds:
            self._file.seek(bounds[pile])
            content += self._file.read(bounds[pile + 1] - bounds[pile])
        return np.frombuffer(content, np.float32).reshape(-1, self._width)


class Weights(NamedTuple):
    """Views of one vector, which holds the weights of s models.

    Attributes
    ----------
    axes : (s, k, d) before the gates and the units of the features
    gates : (s, cells) the log of a factor on all features of a cell, by which training can quickly
        silence or stress a column as a whole
    means, offsets : (s, Gaussians, k) and (s, Gaussians, 1), with each class's Gaussians together
    """

    axes: Floats
    gates: Floats
    means: Floats
    offsets: Floats

    def of(self, models: slice) -> "Weights":
        return Weights(*(part[models] for part in self))


class AdditiveLoss:
    """Models that see the same minibatches, each with its own weight for every row.

    That is how the folds of a validation and the final model train together, in shared products.
    """

    def __init__(self, basis: CurveBasis, n_models: int, n_classes: int, k: int, n_subclasses: int):
        self._units, self._sources = basis.units, basis.curves.sources
        self._starts = np.unique(self._sources, return_index=True)[1]
        self._classes = np.arange(n_classes)[:, None]
        n_gaussians, n_cells = n_classes * n_subclasses, len(basis.curves.columns)
        self._shapes = (k, len(self._units)), (n_cells,), (n_gaussians, k), (n_gaussians, 1)
        self._ends = (n_models * np.cumsum([0, *map(np.prod, self._shapes)])).tolist()
        #: The length of the vector of weights.
        self.size: int = self._ends[-1]

    def split(self, vector: Floats) -> Weights:
        parts = zip(self._ends, self._ends[1:], self._shapes, strict=False)
        return Weights(*(vector[start:end].reshape(-1, *shape) for start, end, shape in parts))

    def gains(self, weights: Weights) -> Floats:
        """What the `axes` are multiplied by to act on the features, (s, 1, d)."""
        gates = np.exp(weights.gates).take(self._sources, axis=1)
        return np.asarray((gates * self._units)[:, None])

    def gradient(
        self, weights: Weights, features: Floats, codes: Array, row_weights: Floats, out: Weights
    ) -> None:
        """Fill `out` with the gradient of the weighted sum of the rows' log losses.

        `features` is (d, rows), `codes` (rows,) and `row_weights` (s, rows).
        """
        (s, k, d), gains = weights.axes.shape, self.gains(weights)
        axes = weights.axes * gains
        points = (axes.reshape(-1, d) @ features).reshape(s, k, -1)
        scores = weights.means @ points
        scores += weights.offsets
        by_class = relative_odds(scores).reshape(s, len(self._classes), -1, len(codes))
        class_odds = by_class.sum(axis=2)
        # A score's slope is its Gaussian's share of all odds, less its share of the true class's.
        factors = 1 / class_odds.sum(axis=1, keepdims=True) - (codes == self._classes) / class_odds
        by_class *= (factors * row_weights[:, None])[:, :, None]
        slopes = scores
        np.matmul(slopes, points.mT, out=out.means)
        slopes.sum(axis=2, keepdims=True, out=out.offsets)
        pulls = (weights.means.mT @ slopes).reshape(s * k, -1)
        np.matmul(pulls, features.T, out=out.axes.reshape(-1, d))
        by_feature = np.einsum("skd,skd->sd", out.axes, axes)
        np.add.reduceat(by_feature, self._starts, axis=1, out=out.gates)
        np.multiply(out.axes, gains, out=out.axes)


class AdditiveTraining:
    """Trains a model for each split, and a last one that counts every row, from the same start.

    The rows are read once, and are kept in `scratch`, which is an empty file.
    """

    def __init__(
        self,
        problem: Problem,
        parameters: AdditiveParameters,
        splits: list[Split],
        scratch: IO[bytes],
    ) -> None:
        summary, n_models, m = problem.summary, len(splits) + 1, len(problem.priors)
        screened = problem.prepared.columns.limits.for_training
        sample = replace(summary.sample, X=screened(summary.sample.X))
        basis = fit_basis(sample, parameters.n_ramps)
        #: The `curves`' cells of each row of the sample.
        self.cells = basis.curves.cells(sample.X)
        self.curves, self._parameters, self._n_steps = basis.curves, parameters, 0
        n_cells, counts = len(self.curves.columns), np.zeros(m)
        self.n_rows = summary.n_rows if parameters.every_row else len(sample)
        self._rows = Shuffler(scratch, self.n_rows, n_cells + 1 + n_models, problem.seed)
        batches = _weighted_batches(problem, splits)
        for rows, weights in batches if parameters.every_row else islice(batches, 1):
            cells = self.curves.cells(screened(rows.X))
            self._rows.add(np.vstack([cells, rows.codes, weights]).T)
            counts += rows.class_counts()
        self._weight_unit = float(self.n_rows / counts.sum() / parameters.batch_rows)
        # The models learn the classes' own shares, and Bayes' rule then moves them to the priors.
        shares = np.array([problem.priors, counts / counts.sum()], np.float32)
        self._log_priors, self._log_shares = np.log(np.maximum(shares, np.exp(np.float32(FLOOR))))
        self._rng = rng = np.random.default_rng(problem.seed)
        self._loss = AdditiveLoss(basis, n_models, m, parameters.n_axes, parameters.n_subclasses)
        self._point, self._mean = np.zeros((2, self._loss.size), np.float32)
        start = self._loss.split(self._point)
        start.axes[:] = rng.normal(0, 2 / n_cells**0.5, start.axes.shape[1:]) * ~basis.bends
        start.means[:] = rng.normal(0, parameters.spread, start.means.shape[1:])
        start.offsets[:] = self._log_shares.repeat(parameters.n_subclasses)[:, None]
        start.gates[:] = np.log(2 * parameters.spread)
        self._steps = self._descend()

    def run_to(self, n_steps: int) -> None:
        """Go on until this many steps have been taken in all."""
        for _ in islice(self._steps, n_steps - self._n_steps):
            self._n_steps += 1

    def member(self, model: int) -> AdditiveMember:
        """One of the models as it now stands."""
        weights, m = self._loss.split(self._mean), len(self._log_priors)
        return AdditiveMember(
            self.curves,
            weights.axes[model] * self._loss.gains(weights)[model],
            weights.means[model].reshape(m, -1, self._parameters.n_axes).copy(),
            weights.offsets[model].reshape(m, -1) + (self._log_priors - self._log_shares)[:, None],
            self._log_priors,
            np.zeros(len(self.curves.columns), np.float32),
            self._parameters._replace(n_steps=self._n_steps),
        )

    @property
    def _restraint(self) -> float:
        """Dropout and the penalties fade from 1 to 0, so stopping early chooses their strength."""
        return 1 - self._n_steps / self._parameters.most_steps

    def _descend(self) -> Iterator[None]:
        parameters, point, minibatches = self._parameters, self._point, self._minibatches()
        work, rates = np.full((2, len(point)), _RATE, np.float32)
        weights, change, own_rates = map(self._loss.split, (point, work, rates))
        own_rates.axes[:] = min(parameters.axis_rate / len(self.curves.sources) ** 0.5, _RATE)
        own_rates.gates[:] = parameters.gate_rate
        decaying = point[: -weights.offsets.size]

        # Only a large model is enough work for a thread of its own.
        parts = slices(len(weights.axes), 1 if parameters.every_row else len(weights.axes))
        tasks = [(part, weights.of(part), change.of(part)) for part in parts]

        def gradient() -> Floats:
            features, codes, counts = next(minibatches)
            fill = self._loss.gradient
            thread_map(lambda job: fill(job[1], features, codes, counts[job[0]], job[2]), tasks)
            return work

        for step, _ in enumerate(adam(gradient, rates, noise=1e-7)):
            if step % 8 == 0:  # it changes slowly, and costs as much as a step
                equaliser = _equaliser(change.axes)
            change.axes[:] = equaliser @ change.axes
            decaying *= 1 - _RATE * parameters.decay * self._restraint
            point -= work if step >= _WARM_UP else work * ((step + 1) / _WARM_UP)
            threshold = _RATE * parameters.sparsity * self._restraint
            np.subtract(weights.axes, weights.axes.clip(-threshold, threshold), out=weights.axes)
            # The mean of about the last fifth of the points is far steadier than the last one.
            np.subtract(point, self._mean, out=work)
            work *= 4 / (4 + step)
            self._mean += work
            yield

    def _minibatches(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Features with some cells hidden, classes, and each model's weights of the rows."""
        size, n_cells = self._parameters.batch_rows, len(self.curves.columns)
        for block in self._rows.blocks(size * -(-LEAST_BLOCK_ROWS // size)):
            cells, codes, weights = np.split(block.T.copy(), [n_cells, n_cells + 1])
            chance = self._parameters.dropout * self._restraint
            cells[self._rng.random(cells.shape, np.float32) < chance] = np.nan
            with unbuffered():
                features = self.curves.features(cells)
            weights *= self._weight_unit
            for rows in slices(len(block), size):
                yield features[:, rows], codes[0, rows], weights[:, rows]


def _weighted_batches(problem: Problem, splits: list[Split]) -> Iterable[tuple[Rows, Floats]]:
    """Every row, with the weights (models, rows) that the models give it."""
    sample = problem.summary.sample
    numbers = np.arange(len(sample))
    trains = [*(np.isin(numbers, split.train) for split in splits), numbers >= 0]
    yield sample, sample.frequencies * trains
    for rows in problem.summary.remainder or ():
        # A caller's own splits say nothing of the rows outside the sample.
        counted = np.full((len(trains), len(rows)), problem.given_splits is None)
        if sample.groups is not None and rows.groups is not None and not problem.groups_ignored:
            for row, split in zip(counted, splits, strict=False):
                row &= ~np.isin(rows.groups, sample.groups[split.test])
        counted[-1] = True
        yield rows, rows.frequencies * counted


def _equaliser(steps: Floats) -> Floats:
    """The matrices that give each model's step (k, d) about the same size in all k directions.

    Without them the axes all learn the strongest pattern, and interactions are found much later.
    """
    squares, directions = np.linalg.eigh(steps @ steps.mT)
    squares /= squares.mean(axis=1, keepdims=True) + 1e-30
    gains = (squares + 0.03) ** -0.5
    gains /= np.sqrt(np.mean(gains**2 * squares, axis=1, keepdims=True) + 1e-3)
    return np.asarray(directions * gains[:, None] @ directions.mT)
