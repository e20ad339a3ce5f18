"""Validation error against the number of axes or bands."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayesproj.model.fitted import FittedModel
from bayesproj.model.record import CurvePoint
from bayesproj.report.style import ACCENT, CONTRAST, Display, fitted_step, own_step
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.workflow.training import error_by_dimension


@dataclass(eq=False)
class DimensionDisplay(Display):
    """Error by dimension, with one standard error either side. Build it with `from_estimator`.

    Attributes
    ----------
    curve : the size, error and standard error of each dimension that was tried
    chosen : the model's dimension
    unit : what is counted, in the plural
    validated : whether the errors are of held-out rows
    costly : whether they are mean costs
    """

    curve: tuple[CurvePoint, ...]
    chosen: int
    unit: str = "axes"
    validated: bool = True
    costly: bool = False

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        y: Any = None,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        ax: Axes | None = None,
    ) -> "DimensionDisplay":
        """Plot the curve from which the dimension was chosen.

        A `BayesProjection` with a fixed `n_components` has none: give its training rows, and the
        curve is validated on them, with the estimator's other settings.

        Parameters
        ----------
        estimator : fitted estimator, Pipeline or FittedModel
        X : array or data frame of shape (rows, features), optional
        y : array of shape (rows,), optional
        sample_weight : array of shape (rows,), optional
        groups : array of shape (rows,), optional
            The rows of a group count as one source.
        ax : matplotlib Axes, optional

        Returns
        -------
        display
            With the plotted data, `ax_` and `figure_`.
        """
        estimator, X = own_step(estimator, X)
        model, _ = fitted_step(estimator)
        curve = model.record.error_by_dimension
        refittable = estimator is not model and model.selected is None
        if not curve and refittable and X is not None:
            rows = Rows.checked(model.matched(X), y, sample_weight, groups)
            curve = error_by_dimension(Summary.of(rows), estimator._settings())
        if not curve:
            raise ValueError(
                'this model has no error by dimension. Fit it with n_components="auto", or pass '
                "a BayesProjection with its training rows X and y."
            )
        return dimension_display(model, curve, getattr(estimator, "width", 1)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        ax = self._start(ax)
        sizes, errors, spreads = np.array(
            sorted((point.size, point.error, point.standard_error) for point in self.curve)
        ).T
        ax.fill_between(sizes, errors - spreads, errors + spreads, color=ACCENT, alpha=0.15, lw=0)
        ax.plot(sizes, errors, "o-", color=ACCENT, markersize=4, linewidth=1.7, clip_on=False)
        ax.axvline(self.chosen, color=CONTRAST, linewidth=1.2, linestyle="dashed", zorder=1)
        ax.set_xlabel(f"Number of {self.unit}")
        measure = "mean cost" if self.costly else "error"
        ax.set(ylabel=f"{measure.capitalize()}, {'' if self.validated else 'not '}held out")
        ax.set_ylim(0, None)
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        if not self.costly:
            ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        return self


def dimension_display(
    model: FittedModel, curve: tuple[CurvePoint, ...], width: int
) -> DimensionDisplay:
    """The display of a model's curve, not yet drawn. A selection's intervals have `width` bands."""
    unit = "axes" if model.selected is None else "features" if width == 1 else "intervals"
    # A model that was fitted to statistics holds a curve, although no rows were held out.
    validated = model.held_out_error_ is not None or not model.record.error_by_dimension
    chosen = model.n_components_ // width
    return DimensionDisplay(curve, chosen, unit, validated, model.costs_ is not None)
