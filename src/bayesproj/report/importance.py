"""The importance of each input column, as ranked bars or along a spectrum."""

from dataclasses import dataclass
from typing import Any, Self

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bayesproj.model.fitted import FittedModel
from bayesproj.model.importance import column_importances
from bayesproj.report.features import MOST_FEATURES, FeatureScale
from bayesproj.report.style import ACCENT, Display, fitted_step, label_ticks
from bayesproj.runtime.arrays import Floats, to_host


@dataclass(eq=False)
class ImportanceDisplay(Display):
    """Each column's share in the model's decisions. Build it with `from_estimator`.

    Attributes
    ----------
    importances : (n,) shares that sum to 1, as in `feature_importances_`
    scale : the columns' names and positions
    """

    importances: Floats
    scale: FeatureScale

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        y: Any = None,
        *,
        max_features: int = MOST_FEATURES,
        ax: Axes | None = None,
    ) -> Self:
        """Plot the model's `feature_importances_`.

        Parameters
        ----------
        estimator : fitted estimator, Pipeline or FittedModel
        X : array or data frame of shape (rows, features), optional
            Rows to judge on, for a model that holds no importances.
        y : ignored
        max_features : int
            The most features to draw as bars.
        ax : matplotlib Axes, optional

        Returns
        -------
        display
            With the plotted data, `ax_` and `figure_`.
        """
        model, X = fitted_step(estimator, X)
        display = cls(importances_of(model, X), FeatureScale.of(model))
        return display.plot(ax, max_features=max_features)

    def plot(self, ax: Axes | None = None, *, max_features: int = MOST_FEATURES) -> Self:
        ax = self._start(ax)
        if self.scale.continuous:
            x, y = self.scale.line(self.importances)
            ax.fill_between(x, y, color=ACCENT, lw=0.4, step="mid", rasterized=len(x) > 500)
            ax.set(xlabel=self.scale.title, xmargin=0.01, ylabel="Importance", ylim=(0, None))
            ax.yaxis.set_major_formatter(PercentFormatter(1))
            return self
        listed = self.scale.leading(self.importances, max_features)
        ax.barh(range(len(listed)), self.importances[listed], 0.64, color=ACCENT)
        label_ticks(ax.yaxis, range(len(listed)), [self.scale.names[at] for at in listed])
        ax.set(xlabel="Importance", ylim=(len(listed) - 0.5, -0.5))
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        return self


def importances_of(model: FittedModel, X: Any) -> Floats:
    """The importances that the model holds or, if it has none, those on the rows X."""
    if model.feature_importances_ is not None:
        return model.feature_importances_
    if X is None:
        raise ValueError("this model holds no importances. Pass rows X to judge them on.")
    return column_importances(model, to_host(model.matched(X)))
