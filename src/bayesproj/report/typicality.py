"""How far rows lie from their class: along the axes, and in what the axes leave out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from bayesproj.model.fitted import FittedModel
from bayesproj.model.novelty.misfit import Misfit, misfit
from bayesproj.report.style import CONTRAST, MUTED, Display, colours_of, fitted_step, places_in
from bayesproj.runtime.arrays import Indices, to_host
from bayesproj.statistics.rows import Rows


@dataclass(eq=False)
class TypicalityDisplay(Display):
    """Distance on the axes against the residual. Build it with `from_estimator`.

    Both are parts of one Mahalanobis distance, so the limits of typicality are arcs. Where the axes
    leave nothing out, the distance is drawn against the row's place in X.

    Attributes
    ----------
    misfit : each row's `on_axes`, `residual` and `typicality`, with the limits
    codes : (rows,) each row's class as an index into `colours`, or -1 if the model lacks it
    colours : (m,) of the classes
    """

    misfit: Misfit
    codes: Indices
    colours: tuple[str, ...]

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any = None, *, ax: Axes | None = None
    ) -> "TypicalityDisplay":
        """Measure each row from its class in y, or without y from the nearest class.

        Parameters
        ----------
        estimator : fitted estimator, Pipeline or FittedModel
        X : array or data frame of shape (rows, features)
        y : array of shape (rows,), optional
        ax : matplotlib Axes, optional

        Returns
        -------
        display
            With the plotted data, `ax_` and `figure_`.
        """
        return typicality_display(*fitted_step(estimator, X), y).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        ax, found = self._start(ax), self.misfit
        ax.set(xlabel="Distance on the axes", ylabel="Residual distance")
        # An outlier is drawn at the edge of the plot, so that it does not shrink the rest.
        x, residual = np.minimum(found.on_axes, 1.2 * found.gross), found.residual
        y = np.arange(len(x)) if residual is None else np.minimum(residual, 1.2 * found.gross)
        colours = to_rgba_array([*self.colours, MUTED], 0.7)[self.codes]
        ax.scatter(x, y, 12, colours, lw=0, rasterized=True)
        ax.set(xlim=(0, 1.05 * max(x.max(), found.atypical)), ylim=(0, 1.05 * y.max() or 1))
        angles = np.linspace(0, np.pi / 2, 60)
        limits = (found.atypical, "atypical", MUTED), (found.gross, "unlike", CONTRAST)
        for limit, name, colour in limits:
            if residual is None:
                ax.axvline(limit, color=colour, ls="dashed", label=name)
                ax.set_ylabel("Place in the input")
            else:
                ax.plot(limit * np.cos(angles), limit * np.sin(angles), "--", c=colour, label=name)
        ax.legend(fontsize="small")
        return self


def typicality_display(model: FittedModel, X: Any, y: Any) -> TypicalityDisplay:
    """The display, not yet drawn."""
    X = to_host(model.matched(X))
    own = None if y is None else places_in(model.classes_, Rows.checked(X, y).y)
    codes = model.predict_codes(X) if own is None else own
    return TypicalityDisplay(misfit(model, X, own), codes, colours_of(model))
