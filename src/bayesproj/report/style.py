"""What the displays share: their base class, colours, and how features and classes are named."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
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
#: By default a plot shows this many features, and this many axes, pairs or effects.
MOST_FEATURES, MOST_SHOWN = 20, 6
#: More classes than this leave no room for details, such as their outlines or counts.
FEW_CLASSES = 12
#: A step between wavelengths of this many times the usual one means that bands were left out.
_BREAK_RATIO = 4
#: A name that is a wavelength or a wavenumber, such as 1100.5, X1100 or 1100 nm.
_WAVELENGTH = re.compile(r"[A-Za-z_]{0,3}(\d{1,5}(?:\.\d+)?) ?(?:nm|um|cm-1)?")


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


@dataclass(frozen=True, eq=False)
class FeatureScale:
    """A name and a position for each feature.

    Attributes
    ----------
    positions : along a horizontal axis; NaN for a column that is no part of the spectrum
    title : what the positions measure
    measured : whether they are wavelengths or the like, rather than column numbers
    """

    names: tuple[str, ...]
    positions: Floats
    title: str = "Feature number"
    measured: bool = False

    @classmethod
    def of(cls, model: FittedModel) -> Self:
        """The scale of a model's input columns."""
        n, wavelengths = model.n_features_in_, model.features.wavelengths
        names = model.features.names or tuple(f"x{number}" for number in range(n))
        if wavelengths and len(set(wavelengths)) == n > MOST_FEATURES:
            names = tuple(f"{wavelength:.5g} nm" for wavelength in wavelengths)
            return cls(names, np.array(wavelengths, float), "Wavelength (nm)", measured=True)
        matches = map(_WAVELENGTH.fullmatch, names)
        numbers = np.array([float(match[1]) if match else np.nan for match in matches])
        # Numbers that start from 0 or 1 only count the columns.
        if np.count_nonzero(numbers > 0) > max(n / 2, MOST_FEATURES) and not {0, 1} & {*numbers}:
            return cls(names, numbers, "Wavelength or wavenumber", measured=True)
        return cls(names, np.arange(n, dtype=float))

    @classmethod
    def of_axes(cls, model: FittedModel) -> Self:
        """The scale of the features that the axes combine, with one for each category level."""
        scale = cls.of(model)
        if model.selected is not None:
            return scale
        names, sources = model.columns.feature_names(scale.names), model.columns.sources
        if scale.measured:
            positions = np.where(np.isin(names, scale.names), scale.positions[sources], np.nan)
            return cls(names, positions, scale.title, measured=True)
        return cls(names, np.arange(len(names), dtype=float))

    @property
    def continuous(self) -> bool:
        """Whether the features read better as a spectrum than as a list."""
        return self.measured or len(self.names) > 2 * MOST_TICK_LABELS

    def line(self, values: Floats) -> tuple[Floats, Floats]:
        """A line through one value for each feature, broken where bands were left out."""
        order = np.argsort(self.positions, kind="stable")
        x, y = self.positions[order], values[order]
        steps = np.diff(x)
        usual = np.nanmedian(steps) if self.measured else np.inf
        breaks = np.flatnonzero(steps > _BREAK_RATIO * usual) + 1
        return np.insert(x, breaks, np.nan), np.insert(y, breaks, np.nan)

    def leading(self, values: Floats, most: int = MOST_FEATURES) -> list[int]:
        """The features of highest value. Of a spectrum, only the top of each peak is taken."""
        reach = (np.nanmax(self.positions) - np.nanmin(self.positions)) / 100 * self.measured
        taken: list[int] = []
        for at in np.argsort(-values, kind="stable").tolist():
            if len(taken) == most:
                break
            if not (abs(self.positions[taken] - self.positions[at]) < reach).any():
                taken.append(at)
        return taken
