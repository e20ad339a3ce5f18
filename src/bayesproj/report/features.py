"""How features are named, and laid along an axis, in the plots."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.report.style import MOST_TICK_LABELS
from bayesproj.runtime.arrays import Floats

MOST_FEATURES = 20
#: A step between wavelengths of this many times the usual one means that bands were left out.
_BREAK_RATIO = 4
#: A name that is a wavelength or a wavenumber, such as 1100.5, X1100 or 1100 nm.
_WAVELENGTH = re.compile(r"[A-Za-z_]{0,3}(\d{1,5}(?:\.\d+)?) ?(?:nm|um|cm-1)?")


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
