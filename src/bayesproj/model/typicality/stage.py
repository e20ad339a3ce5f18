"""The stage as the model holds it."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from bayesproj.model.typicality.calibration import Calibration
from bayesproj.model.typicality.envelope import Envelope
from bayesproj.model.typicality.shapes import Shapes
from bayesproj.runtime.documents import Fields

#: A row is atypical if its p-value is below this.
ATYPICAL = 0.01
#: It is grossly unlike every class if it lies so many times as far as the nearest atypical row.
GROSS = 3


@dataclass(frozen=True, eq=False)
class Typicality:
    """What is known of where genuine rows lie, in the features that the model reads.

    Attributes
    ----------
    shapes : the classes, from which distances are measured
    calibration : how far from them held-out rows lay
    envelope : what lies within it, and near a class on the axes, is not measured for grossness
    usual_atypical, usual_gross : the shares of such rows in the training input. A scene has more
        than its labelled pixels do.
    """

    shapes: Shapes
    calibration: Calibration
    envelope: Envelope
    usual_atypical: float = ATYPICAL
    usual_gross: float = 0.0

    @classmethod
    def from_fields(cls, fields: Fields, n_features: int, n_classes: int) -> Self:
        return cls(
            Shapes.from_fields(fields, n_features, n_classes),
            Calibration.from_fields(fields),
            Envelope.from_fields(fields.section("envelope"), n_features),
            fields.number("usual_atypical"),
            fields.number("usual_gross"),
        )

    def fields(self) -> dict[str, Any]:
        return {
            **self.shapes.fields(),
            **asdict(self.calibration),
            "envelope": asdict(self.envelope),
            "usual_atypical": self.usual_atypical,
            "usual_gross": self.usual_gross,
        }
