"""Training the Gaussians themselves, and their axes, on minibatches of rows."""

from itertools import islice

import numpy as np

from bayesproj.criteria.mixture_loss import MixtureLoss
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.projection.workspace import Workspace
from bayesproj.runtime.arrays import Floats
from bayesproj.search.adam import adam

#: Training begins from wider Gaussians, whose softer boundaries give more rows a say.
_WIDENING = 3.0
_BATCH_ROWS, _POWER = 256, 0.2
_RATE, _NOISE = 0.01, 1e-3
#: The ridge under which moves of the axes are measured: in directions of less variance than that,
#: a gain is seldom more than noise.
_MOVE_RIDGE = 0.3


class Training:
    """Descends the rows' loss in one set's means, covariances, shares and axes together."""

    def __init__(
        self, space: Workspace, fold: int, axes: Floats, start: GaussianClasses, seed: int
    ) -> None:
        rows, priors = space.sets[fold].rows, space.search_priors[fold]
        assert rows is not None
        self._priors, self._n_steps = start.priors, 0
        wide = start.with_moments(start.means, _WIDENING * start.covariances).with_priors(priors)
        axis_units = (space.variances[fold] + _MOVE_RIDGE) ** -0.5
        self._loss = loss = MixtureLoss(wide, axes, axis_units, _POWER)
        points = np.zeros((len(rows), space.width), np.float32)
        points[:, : rows.X.shape[1]] = rows.X
        thresholds, rng = rows.balanced_weights(priors).cumsum(), np.random.default_rng(seed)
        ones, strata = np.ones(_BATCH_ROWS, np.float32), np.arange(_BATCH_ROWS)

        def gradient() -> Floats:
            draws = (strata + rng.random(_BATCH_ROWS)) * (thresholds[-1] / _BATCH_ROWS)
            batch = thresholds.searchsorted(draws)
            return loss.gradient(
                self._point, space.labelled(points[batch].T, rows.codes[batch], ones)
            )

        rates = np.full(loss.size, _RATE, loss.dtype)
        loss.moves(rates).axes[...] = _RATE / len(axes) ** 0.5
        self._point, self._mean = np.zeros((2, loss.size), loss.dtype)
        self._steps = adam(gradient, rates, _NOISE)

    def after(self, n_steps: int) -> tuple[Floats, GaussianClasses]:
        """The axes and the classes after this many steps in all, more than last time."""
        for step in islice(self._steps, n_steps - self._n_steps):
            self._point -= step
            self._mean += (self._point - self._mean) / 10  # steadier than the last point
        self._n_steps = n_steps
        axes, classes = self._loss.model(self._mean)
        return axes, classes.with_priors(self._priors)
