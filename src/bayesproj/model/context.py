"""Spatial context: a pixel keeps its own likelihood, and takes its prior from its neighbours."""

from dataclasses import dataclass
from typing import Any

from bayesproj.runtime.documents import Fields

#: The widest window, 15 × 15, whose votes of one byte each still add up in two bytes.
LARGEST_RADIUS = 7


@dataclass(frozen=True)
class Context:
    """How far a pixel's neighbours reach, and how much they count.

    Attributes
    ----------
    radius : the neighbours fill a square of 2 × radius + 1 pixels a side
    strength : the power to which their mean probabilities are raised
    """

    radius: int
    strength: float

    def __post_init__(self) -> None:
        if self.radius not in range(1, LARGEST_RADIUS + 1):
            raise ValueError(
                f"the context's radius is {self.radius}, but must be a whole number of pixels "
                f"from 1 to {LARGEST_RADIUS}."
            )

    def fields(self) -> dict[str, Any]:
        return {"radius": self.radius, "strength": self.strength}

    @staticmethod
    def from_fields(fields: Fields) -> "Context":
        return Context(int(fields.number("radius")), fields.number("strength"))
