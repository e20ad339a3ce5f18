"""Preprocessing of spectra and counts: a step that transforms each row by itself."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from bayesproj.model.columns.limits import always_missing
from bayesproj.runtime.arrays import Floats, Indices, Mask, cache_blocks
from bayesproj.runtime.documents import Fields

#: Operations in order, as in "snv,derivative1:11" or ["snv", "derivative1:11"].
Spec: TypeAlias = str | Sequence[str]

#: The Savitzky–Golay filters, with the order of the derivative that each takes.
FILTERS = {"smooth": 0, "derivative1": 1, "derivative2": 2}
#: Every operation, as a user names it and as the output describes it.
OPERATIONS = {
    "snv": "standard normal variate",
    "smooth": "smoothing",
    "derivative1": "first derivative",
    "derivative2": "second derivative",
    "sum": "shares of the row's sum",
    "sqrt": "square root",
    "log": "logarithm",
    "clr": "centred log ratio",
}
#: A filter is applied to this many columns at a time.
_STRETCH = 32
#: No value in this range is taken for a code, since -9 and -99 may be true values of a spectrum.
_TRUE_RANGE = -999, 1e20


def parse_spec(spec: Spec) -> list[tuple[str, int | None]]:
    """Each operation's name and window, if it has one, from a list such as "snv,smooth:7"."""
    listed = isinstance(spec, list | tuple)
    parsed = []
    for item in (",".join(map(str, spec)) if listed else str(spec)).split(","):
        name, colon, window = item.strip().lower().partition(":")
        if name not in OPERATIONS:
            raise ValueError(
                f'preprocess must be "auto", "none" or a list of {", ".join(OPERATIONS)}, '
                f"but it has {item!r}."
            )
        if colon and not (name in FILTERS and re.fullmatch("[3579]|[1-9][0-9]?[13579]", window)):
            raise ValueError(
                f"preprocess has {item!r}, but only {', '.join(FILTERS)} take a window, and that "
                "is an odd number of columns from 3 to 999."
            )
        parsed.append((name, int(window) if colon else None))
    return parsed


@dataclass(frozen=True, eq=False)
class Operation:
    """One transform of complete rows.

    Attributes
    ----------
    name : a key of `OPERATIONS`
    weights : (window, window) for a filter. The middle row gives the filtered value at the middle
        of a window, and the other rows give those near the two ends of the spectrum.
    floor : for a root or a logarithm, what lower values are raised to
    """

    name: str
    weights: Floats | None = None
    floor: float = 0.0

    def __call__(self, X: Floats) -> Any:
        if self.weights is not None:
            return self._filtered(X, self.weights)
        if self.name == "sqrt":
            return np.sqrt(np.maximum(X, self.floor))
        if self.name == "sum":
            return _divided(X, np.abs(X).sum(axis=1))
        if self.name == "snv":
            centred = X - X.mean(axis=1, keepdims=True)
            return _divided(centred, np.sqrt(np.vecdot(centred, centred) / X.shape[1]))
        logs = np.log(np.maximum(X, self.floor))
        return logs - logs.mean(axis=1, keepdims=True) if self.name == "clr" else logs

    @classmethod
    def from_fields(cls, fields: Fields, n_columns: int) -> Self:
        name, floor = fields.text("name"), fields.number("floor")
        if name not in OPERATIONS or floor < 0 or (name in ("log", "clr") and not floor):
            raise ValueError(f'{name!r} with a "floor" of {floor} is no preprocessing operation.')
        if name not in FILTERS:
            return cls(name, None, floor)
        window = len(fields.array("weights", (None, None)))
        if window % 2 == 0 or not 3 <= window <= n_columns:
            raise ValueError(f'"weights" must span an odd number of the {n_columns} columns.')
        return cls(name, fields.array("weights", (window, window)))

    @cached_property
    def _band(self) -> Floats:
        """The matrix that filters a stretch of columns. Products are quicker than convolutions."""
        assert self.weights is not None
        middle = self.weights[len(self.weights) // 2]
        return np.column_stack([np.convolve(unit, middle) for unit in np.eye(_STRETCH)])

    def _filtered(self, X: Floats, weights: Floats) -> Floats:
        filtered, window, half = np.empty(X.shape), len(weights), len(weights) // 2
        for start in range(0, X.shape[1] - window + 1, _STRETCH):
            stretch = X[:, start : start + len(self._band)]
            length = stretch.shape[1] - window + 1
            band = self._band[: stretch.shape[1], :length]
            np.matmul(stretch, band, out=filtered[:, start + half : start + half + length])
        filtered[:, :half] = X[:, :window] @ weights[:half].T
        filtered[:, -half:] = X[:, -window:] @ weights[-half:].T
        return filtered


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """Operations on the columns that form a spectrum. Other columns pass through unchanged.

    So does a missing value. For the sake of the row's other values, it is first filled in from the
    `reference`.

    Attributes
    ----------
    columns : the numbers of the spectrum's columns, in order of wavelength
    operations : in the order in which they are applied
    reference : the mean training spectrum
    nodata : values that the user calls missing
    """

    kind: ClassVar[str] = "preprocessing"
    columns: tuple[int, ...]
    operations: tuple[Operation, ...]
    reference: Floats
    nodata: tuple[float, ...] = ()

    @property
    def spec(self) -> str:
        """The operations, as `preprocess` takes them."""
        return ",".join(
            each.name if each.weights is None else f"{each.name}:{len(each.weights)}"
            for each in self.operations
        )

    def __call__(self, X: Floats) -> Floats:
        whole = self.columns == tuple(range(X.shape[1]))
        result = np.empty(X.shape) if whole else X.astype(np.float64)
        columns: Any = slice(None) if whole else np.array(self.columns)
        for rows in cache_blocks(len(X), len(self.columns), least=64):
            result[rows, columns] = self._transformed(np.asarray(X[rows, columns], np.float64))
        return result

    def n_outputs(self, n_inputs: int) -> int:
        return n_inputs

    def inputs_for(self, outputs: Indices) -> Indices:
        needs_spectrum = np.isin(outputs, self.columns).any()
        return np.union1d(outputs, self.columns) if needs_spectrum else np.unique(outputs)

    def fields(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_fields(cls, fields: Fields, n_inputs: int) -> Self:
        n = len(columns := fields.positions("columns", n_inputs))
        operations = tuple(Operation.from_fields(each, n) for each in fields.sections("operations"))
        if not operations:
            raise ValueError('"operations" must not be empty.')
        nodata = tuple(fields.array("nodata", (None,)).tolist())
        return cls(columns, operations, fields.array("reference", (n,)), nodata)

    def _transformed(self, given: Floats) -> Floats:
        spectra, absent = given, absent_values(given)
        if self.nodata:
            absent |= np.isin(given, self.nodata)
        if len(rows := np.flatnonzero(absent.any(axis=1))):
            spectra = given.copy()
            spectra[rows] = [self._filled(given[row], absent[row]) for row in rows]
        for operation in self.operations:
            spectra = operation(spectra)
        spectra[rows] = np.where(absent[rows], given[rows], spectra[rows])
        return spectra

    def _filled(self, row: Floats, absent: Mask) -> Floats:
        """Counts are filled in proportion to the row's depth, and spectra from their neighbours."""
        known, reference = np.flatnonzero(~absent), self.reference
        if not len(known):
            return reference
        if any(each.name == "snv" or each.name in FILTERS for each in self.operations):
            return reference + np.interp(np.arange(len(row)), known, (row - reference)[known])
        return np.where(absent, reference * row[known].sum() / (reference[known].sum() or 1), row)


def absent_values(spectra: Floats) -> Mask:
    """Which cells are NaN, infinite, or a code for a missing value, such as -9999."""
    absent = ~((spectra > _TRUE_RANGE[0]) & (spectra < _TRUE_RANGE[1]))
    if absent.any():
        absent[absent] = np.isnan(spectra[absent]) | always_missing(spectra[absent])
    return absent


def _divided(X: Floats, sizes: Floats) -> Floats:
    return X * (1 / np.where(sizes > 0, sizes, 1))[:, None]
