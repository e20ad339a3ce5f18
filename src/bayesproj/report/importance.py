"""Which of the original columns a model relies on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes

from bayesproj.model.fitted import FittedModel
from bayesproj.report.features import MOST_FEATURES, FeatureScale
from bayesproj.report.style import ACCENT, FAINT, Display, codes_in, fitted_step, label_ticks
from bayesproj.runtime.arrays import Floats, to_host
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import thinned

_ROWS, _MOST_SHUFFLES = 1_000, 100


@dataclass(eq=False)
class ImportanceDisplay(Display):
    """How much the error rises when a column is shuffled. Build it with `from_estimator`.

    Attributes
    ----------
    rises : (n,) in the error under the model's priors. In a very wide table, runs of neighbouring
        columns are shuffled together and share one figure.
    scale : the columns' names and positions

    References
    ----------
    Breiman, L. (2001). Random forests. Machine Learning 45, 5-32.
    """

    rises: Floats
    scale: FeatureScale

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        max_features: int = MOST_FEATURES,
        ax: Axes | None = None,
    ) -> Self:
        """Shuffle each column of a sample of X in turn, and plot the rise in error.

        Parameters
        ----------
        estimator : fitted estimator, Pipeline or FittedModel
        X : array or data frame of shape (rows, features)
        y : array of shape (rows,)
        max_features : int
            The most features to draw as bars.
        ax : matplotlib Axes, optional

        Returns
        -------
        display
            With the plotted data, `ax_` and `figure_`.
        """
        model, X = fitted_step(estimator, X)
        rows = Rows.checked(to_host(model.matched(X)), y)
        display = cls(_rises(model.with_costs(None), rows), FeatureScale.of(model))
        return display.plot(ax, max_features=max_features)

    def plot(self, ax: Axes | None = None, *, max_features: int = MOST_FEATURES) -> Self:
        ax = self._start(ax)
        points, title = 100 * np.maximum(self.rises, 0), "Rise in error when shuffled (points)"
        if self.scale.continuous:
            x, y = self.scale.line(points)
            ax.fill_between(x, y, color=ACCENT, linewidth=0, step="mid", rasterized=len(x) > 500)
            ax.set(ylabel=title.replace(" when", "\nwhen"), ylim=(0, None))
            self.scale.label(ax)
            return self
        listed = np.argsort(-points, kind="stable")[:max_features]
        ax.barh(range(len(listed)), points[listed], 0.64, color=ACCENT)
        label_ticks(ax.yaxis, range(len(listed)), [self.scale.names[at] for at in listed])
        ax.set(xlabel=title, xlim=(0, None), ylim=(len(listed) - 0.5, -0.5), axisbelow=True)
        ax.grid(axis="x", color=FAINT)
        return self


def _rises(model: FittedModel, rows: Rows) -> Floats:
    rows = rows.take(thinned(rows.codes, _ROWS))
    truth = codes_in(model.classes_, rows)
    weights = np.append(model.priors_, 0)[truth] / np.bincount(rows.codes)[rows.codes]
    X, rng = rows.X.copy(), np.random.default_rng(0)
    others = rng.permutation(len(X))

    def error() -> float:
        return float(weights @ (model.predict_codes(X) != truth) / (weights.sum() or 1))

    rises, before = np.empty(X.shape[1]), error()
    for run in np.array_split(np.arange(len(rises)), min(len(rises), _MOST_SHUFFLES)):
        X[:, run] = rows.X[np.ix_(others, run)]
        rises[run] = error() - before
        X[:, run] = rows.X[:, run]
    return rises
