"""Training additive models by Adam, with dropout, weight decay and a pull toward sparse curves."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import IO

import numpy as np

from bayesproj.additive.curves import fit_basis
from bayesproj.additive.loss import AdditiveLoss
from bayesproj.additive.shuffling import Shuffler
from bayesproj.gaussians.scoring import FLOOR
from bayesproj.model.additive_member import LEAST_BLOCK_ROWS, AdditiveMember, AdditiveParameters
from bayesproj.projection.problem import Problem
from bayesproj.runtime.arrays import Floats, slices
from bayesproj.runtime.products import unbuffered
from bayesproj.runtime.threads import thread_map
from bayesproj.search.adam import adam
from bayesproj.statistics.rows import Rows
from bayesproj.validation.splits import Split

#: About how far one step moves a weight, and how many steps it takes to reach that pace.
_RATE, _WARM_UP = 0.02, 30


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
