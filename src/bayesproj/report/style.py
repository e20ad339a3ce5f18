"""What the displays share: their axis, their inks, and text that stays text."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.wording import plain

INK = "#1c2430"
MUTED = "#5b6675"
RULE = "#c9cfd8"
FAINT = "#e9ecf1"
ACCENT = "#0072b2"
CONTRAST = "#d55e00"

#: Keyword arguments that stop Matplotlib from reading `$` or `_` in a user's text as TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}

_MARKERS = "os^Dv"
_CLASSES_PER_MARKER = 6


class Display:
    """A plot's data. `plot` draws it, and sets `ax_` and `figure_`."""

    ax_: Axes
    figure_: Any

    def _start(self, ax: Axes | None) -> Axes:
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[:].set_color(RULE)
        ax.tick_params(color=RULE)
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def model_of(estimator: Any) -> FittedModel:
    """A loaded model itself, or the one that a fitted estimator holds."""
    model = estimator if isinstance(estimator, FittedModel) else getattr(estimator, "model_", None)
    if not isinstance(model, FittedModel):
        raise ValueError(
            f"this {type(estimator).__name__} holds no fitted model. Pass a fitted "
            "BayesProjection or BayesSelector, or a model from bayesproj.load."
        )
    return model


def class_marker(number: int) -> str:
    """Beyond a handful of classes colour alone can't tell them apart, so the shape changes too."""
    return _MARKERS[number // _CLASSES_PER_MARKER % len(_MARKERS)]


def short(text: object, most: int = 28) -> str:
    """Text on one line, cut in the middle, since names often differ only at their ends."""
    whole = plain(text)
    if len(whole) <= most:
        return whole
    return whole[: most // 2] + "…" + whole[-((most - 1) // 2) :]


def label_ticks(axis: Any, places: Sequence[float], names: Iterable[object], **style: Any) -> None:
    axis.set_ticks(places, [short(name) for name in names], **LITERAL, **style)
    axis.set_tick_params(length=0)
