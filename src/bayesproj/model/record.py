"""What a model remembers of its features and of how it was fitted."""

from dataclasses import dataclass
from typing import Any

from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.documents import Fields


@dataclass(frozen=True)
class Features:
    """The n features that a model was trained on.

    Attributes
    ----------
    minimum, maximum : of each feature in training, by which another unit can be noticed
    names : column or band names, where the input had them
    wavelengths : in nanometres, where the input had them
    selected : the numbers of the only features that a selection reads; None for a projection
    """

    minimum: tuple[float, ...]
    maximum: tuple[float, ...]
    names: tuple[str, ...] | None = None
    wavelengths: tuple[float, ...] | None = None
    selected: tuple[int, ...] | None = None

    @staticmethod
    def of(minimum: Floats, maximum: Floats, names: tuple[str, ...] | None) -> "Features":
        return Features(tuple(minimum.tolist()), tuple(maximum.tolist()), names)

    @staticmethod
    def from_fields(fields: Fields, n: int) -> "Features":
        selected = fields.items("selected", int) if fields.has("selected") else None
        if selected is not None and not 0 < len(selected) == len(set(selected) & set(range(n))):
            raise ValueError(f'"selected" must hold distinct feature numbers from 0 to {n - 1}.')
        return Features(
            _floats(fields, "minimum", n),
            _floats(fields, "maximum", n),
            fields.items("names", str, n) if fields.has("names") else None,
            _floats(fields, "wavelengths", n) if fields.has("wavelengths") else None,
            selected,
        )

    def narrowed(self) -> "Features":
        """The selected features alone."""

        def pick(values: Any) -> Any:
            return values and tuple(values[column] for column in self.selected or ())

        return Features(*map(pick, (self.minimum, self.maximum, self.names, self.wavelengths)))


@dataclass(frozen=True)
class CurvePoint:
    """The validation error with `size` axes or bands."""

    size: int
    error: float
    standard_error: float


@dataclass(frozen=True)
class FitRecord:
    """How a model came about. None of it affects predictions.

    Attributes
    ----------
    class_counts : summed training weight of each class
    held_out_error : on rows that the axes were not fitted to; None without validation
    pooling, ridge : the shrinkage under which the axes were sought; see `BayesProjection`
    refinement_steps : steps of descent on the rows
    error_by_dimension : the curve from which the number of axes or bands was chosen
    notes : what the user should know, each a sentence
    classifier_pooling, classifier_ridge : the shrinkage of the Gaussians on those axes; None in
        a version 1 file, which did not record it
    n_subclasses : the most Gaussians to a class
    training_steps : steps of descent on the Gaussians themselves
    start : where the axes came from: "search", "spectral", "features" or "perturbation"
    """

    class_counts: tuple[float, ...] = ()
    held_out_error: float | None = None
    pooling: float = 0.0
    ridge: float = 0.0
    refinement_steps: int = 0
    error_by_dimension: tuple[CurvePoint, ...] = ()
    notes: tuple[str, ...] = ()
    classifier_pooling: float | None = None
    classifier_ridge: float | None = None
    n_subclasses: int = 1
    training_steps: int = 0
    start: str = "search"

    @staticmethod
    def from_fields(fields: Fields, n_classes: int) -> "FitRecord":
        counts = _floats(fields, "class_counts", None)
        if len(counts) not in (0, n_classes):
            raise ValueError(
                f'"class_counts" must have one number for each of {n_classes} classes.'
            )
        curve = tuple(
            CurvePoint(int(point.number("size")), *map(point.number, ("error", "standard_error")))
            for point in map(Fields, fields.items("error_by_dimension", dict))
        )
        numbers: dict[str, Any] = {
            name: kind(fields.number(name)) for name, kind in _NUMBERS.items() if fields.has(name)
        }
        numbers |= {"start": fields.text("start")} if fields.has("start") else {}
        notes = fields.items("notes", str)
        return FitRecord(counts, error_by_dimension=curve, notes=notes, **numbers)


_NUMBERS = {
    "held_out_error": float,
    "pooling": float,
    "ridge": float,
    "refinement_steps": int,
    "classifier_pooling": float,
    "classifier_ridge": float,
    "n_subclasses": int,
    "training_steps": int,
}


def _floats(fields: Fields, name: str, length: int | None) -> tuple[float, ...]:
    return tuple(fields.array(name, (length,)).tolist())
