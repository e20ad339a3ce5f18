"""What the displays share: their base class, colours, and the handling of users' text."""

from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats, Indices, Labels, to_host
from bayesproj.runtime.colours import PALETTE, class_colours
from bayesproj.runtime.wording import plain
from bayesproj.statistics.data_frames import by_name, read_matrix
from bayesproj.statistics.levels import Levels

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

_MARKERS = "os^Dv"
_CLASSES_PER_MARKER = 6
MOST_NAMED_CLASSES = len(_MARKERS) * _CLASSES_PER_MARKER


class Display:
    """A plot's data. `plot` draws it, and sets `ax_` and `figure_`."""

    ax_: Axes
    figure_: Any

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the display's data, again or for the first time.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, that of a new pyplot figure. Some displays also take `legend`, or those
            options of their `from_estimator` that limit what is drawn, such as `max_features`.

        Returns
        -------
        display
            Itself, with `ax_` and `figure_` set.
        """
        raise NotImplementedError

    def _start(self, ax: Axes | None) -> Axes:
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[:].set_color(RULE)
        ax.tick_params(color=RULE)
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def fitted_step(estimator: Any, X: Any = None) -> tuple[FittedModel, Any]:
    """The model that an estimator or a Pipeline holds, and X as the steps before it leave it."""
    estimator, X = own_step(estimator, X)
    model = getattr(estimator, "model_", estimator)
    if not isinstance(model, FittedModel):
        raise ValueError(
            f"this {type(estimator).__name__} holds no fitted model. Pass a fitted estimator of "
            "bayesproj, a fitted Pipeline that has one, or a model from bayesproj.load."
        )
    return model, X


def own_step(estimator: Any, X: Any) -> tuple[Any, Any]:
    """Of a Pipeline, the last step that holds a model, with its input. Otherwise, both as given."""
    for at, step in reversed(list(enumerate(getattr(estimator, "named_steps", {}).values()))):
        if hasattr(step, "model_") or hasattr(step, "named_steps"):
            return own_step(step, estimator[:at].transform(X) if at and X is not None else X)
    return estimator, X


def features_of(model: FittedModel, X: Any) -> Floats:
    """X after any preprocessing, with categories encoded and missing values filled in.

    A selection has every column, with its missing values left as they are.
    """
    X = to_host(model.matched(X))
    X = model.preprocessing(X) if model.preprocessing else X
    return np.asarray(X) if model.selected else model.columns(X)


def levels_of(model: FittedModel, X: Any) -> Levels:
    """What X calls the levels of each of the model's categories."""
    categories = model.features.categories
    return read_matrix(by_name(X, model.features.names), categories)[1] if categories else {}


def places_in(classes: Labels, labels: Any) -> Indices:
    """Each label's place in `classes`, or -1 if it is none of them."""
    number = {label: code for code, label in enumerate(classes.tolist())}
    return np.array([number.get(label, -1) for label in labels.tolist()], np.intp)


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


def draw_legend(ax: Axes, labels: Labels, colours: Sequence[str]) -> None:
    """Name the classes, unless they are so many that their colours and markers repeat."""
    if len(labels) > MOST_NAMED_CLASSES:
        return
    marks = [
        Line2D([], [], color=colour, marker=class_marker(code), linestyle="")
        for code, colour in enumerate(colours)
    ]
    legend = ax.legend(marks, map(short, labels), fontsize="small", ncols=len(labels) // 10 + 1)
    for text in legend.get_texts():
        text.set(**LITERAL)
