"""How features are named, and laid along an axis, in the plots."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayesproj.model.fitted import FittedModel
from bayesproj.report.style import LITERAL, MOST_TICK_LABELS, short
from bayesproj.runtime.arrays import Floats

MOST_FEATURES = 20
#: A step between wavelengths of this many times the usual one means that bands were left out.
_BREAK_RATIO = 4


@dataclass(frozen=True, eq=False)
class FeatureScale:
    """A name and a position for each feature.

    Attributes
    ----------
    title : what the positions measure
    measured : whether they are wavelengths or the like, rather than column numbers
    """

    names: tuple[str, ...]
    positions: Floats
    title: str = "Feature"
    measured: bool = False

    @classmethod
    def of(cls, model: FittedModel) -> Self:
        """The scale of a model's input columns."""
        features = model.features
        numbers = np.arange(len(features.minimum), dtype=float)
        if features.wavelengths is not None:
            names = tuple(f"{wavelength:.5g} nm" for wavelength in features.wavelengths)
            return cls(
                names, np.array(features.wavelengths, float), "Wavelength (nm)", measured=True
            )
        if features.names is None:
            return cls(tuple(f"x{number}" for number in range(len(numbers))), numbers)
        try:
            positions = np.asarray_chkfinite(features.names, dtype=float)
        except ValueError:
            return cls(features.names, numbers)
        return cls(features.names, positions, "Column", measured=True)

    @classmethod
    def of_axes(cls, model: FittedModel) -> Self:
        """The scale of the features that the axes combine, with one for each category level."""
        scale = cls.of(model)
        names = model.columns.feature_names(scale.names)
        return scale if names == scale.names else cls(names, np.arange(len(names), dtype=float))

    @property
    def continuous(self) -> bool:
        """Whether the features read better as a spectrum than as a list."""
        return len(self.names) > (MOST_FEATURES if self.measured else MOST_TICK_LABELS * 2)

    def line(self, values: Floats) -> tuple[Floats, Floats]:
        """A line through one value for each feature, broken where bands were left out."""
        order = np.argsort(self.positions, kind="stable")
        x, y = self.positions[order], values[order]
        steps = np.diff(x)
        usual = np.median(steps) if self.continuous else np.inf
        breaks = np.flatnonzero(steps > _BREAK_RATIO * usual) + 1
        return np.insert(x, breaks, np.nan), np.insert(y, breaks, np.nan)

    def label(self, ax: Axes) -> None:
        """Title and mark the horizontal axis."""
        ax.set_xlabel(self.title)
        ax.margins(x=0.01)
        if not self.measured:
            longest = max(len(short(name, 16)) for name in self.names)
            last = len(self.names) - 1
            locator = MaxNLocator(90 // (longest + 3), integer=True, steps=[1, 2, 5, 10])
            marks = [int(mark) for mark in locator.tick_values(0, last) if 0 <= mark <= last]
            ax.set_xticks(marks, [short(self.names[mark], 16) for mark in marks], **LITERAL)
