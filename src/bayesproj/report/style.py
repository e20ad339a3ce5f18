"""What the displays share: their base class, colours, and the handling of users' text."""

from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats, Indices, Labels, to_host
from bayesproj.runtime.colours import PALETTE, class_colours
from bayesproj.runtime.wording import plain
from bayesproj.statistics.rows import Rows

TEXT = "#1c2430"
MUTED = "#5b6675"
RULE = "#c9cfd8"
FAINT = "#e9ecf1"
ACCENT = "#0072b2"
CONTRAST = "#d55e00"

#: Keyword arguments that stop Matplotlib from reading `$` or `_` in a user's text as TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}

#: An axis has room for this many names. Beyond that, only some of its positions are named.
MOST_TICK_LABELS = 40
#: A scatter plot draws a sample of this many rows.
MOST_POINTS = 3000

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


def is_fitted(estimator: Any) -> bool:
    """Whether this is a loaded model or a fitted estimator. A Pipeline is taken to be fitted."""
    return isinstance(estimator, FittedModel) or any(
        hasattr(estimator, name) for name in ("model_", "steps")
    )


def fitted_step(estimator: Any, X: Any = None) -> tuple[FittedModel, Any]:
    """The model that an estimator or a Pipeline holds, and X as the steps before it leave it."""
    estimator, X = own_step(estimator, X)
    model = estimator if isinstance(estimator, FittedModel) else getattr(estimator, "model_", None)
    if not isinstance(model, FittedModel):
        raise ValueError(
            f"this {type(estimator).__name__} holds no fitted model. Pass a fitted estimator of "
            "bayesproj, a fitted Pipeline that has one, or a model from bayesproj.load."
        )
    return model, X


def own_step(estimator: Any, X: Any) -> tuple[Any, Any]:
    """Of a Pipeline, the last step that holds a model, with its input. Otherwise, both as given."""
    if isinstance(estimator, FittedModel):
        return estimator, X
    steps = [step for _, step in getattr(estimator, "steps", ())]
    for at in reversed(range(len(steps))):
        if is_fitted(steps[at]):
            return own_step(steps[at], estimator[:at].transform(X) if at and X is not None else X)
    return estimator, X


def features_of(model: FittedModel, X: Any) -> Floats:
    """X with its categories encoded, and its missing values and outliers filled in."""
    return model.columns(to_host(model.matched(X)))


def codes_in(classes: Labels, rows: Rows) -> Indices:
    """Each row's place in `classes`, or -1 if its label is none of them."""
    number = {label: code for code, label in enumerate(classes.tolist())}
    return np.array([number.get(label, -1) for label in rows.labels.tolist()])[rows.codes]


def colours_of(model: FittedModel) -> tuple[str, ...]:
    """The model's own colours, if it has any. A map's natural ones may be too alike as dots."""
    if model.colours is None:
        return tuple(islice(cycle(PALETTE), len(model.classes_)))
    return class_colours(model.classes_.tolist(), model.colours)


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
