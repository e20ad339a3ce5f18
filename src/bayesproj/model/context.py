"""Spatial context: a pixel keeps its own likelihood, and takes its prior from its neighbours.

Each neighbour votes for its own most probable class, and the votes are added to the pixel's log
probabilities. That is one sweep of iterated conditional modes under a Potts prior: J. Besag (1986),
"On the statistical analysis of dirty pictures". Votes are whole numbers, so a pixel's result is the
same however the scene is cut up.

A river or a road would be outvoted all along its length. So where a thin line of a pixel's own
class runs through it, that class gets nearly as many votes as the leading one.
"""

from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayesproj.gaussians.scoring import FLOOR
from bayesproj.model.decision import Decision
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.documents import Fields

#: The model's own context or, in a fit, the best; a radius; or none.
ContextChoice: TypeAlias = Literal["auto", "none"] | int | None

#: The widest square, 15 × 15, whose votes can be counted in a byte.
LARGEST_RADIUS = 7
#: Neighbours never overturn larger log odds than these, about nine million to one.
_STRONGEST = 16.0
#: A thin line must go on for this many pixels either way, since speckle forms shorter ones.
_LINE_REACH = 3


@dataclass(frozen=True)
class Context:
    """How far a pixel's neighbours reach, and how much they count.

    Attributes
    ----------
    radius : the neighbours fill a square of 2 × radius + 1 pixels a side
    strength : what a class's log odds gain if all of them vote for it
    temperature : what the sums are divided by. Neighbours err together, so their votes make a
        label right more often, but not as often as the sums would claim.
    """

    radius: int
    strength: float
    temperature: float

    def __post_init__(self) -> None:
        if self.radius not in range(1, LARGEST_RADIUS + 1):
            raise ValueError(
                f"the context is {self.radius!r}, but must be auto, none, or a radius of 1 to "
                f"{LARGEST_RADIUS} pixels."
            )
        if min(self.strength, self.temperature) <= 0:
            raise ValueError("the context's strength and temperature must be above 0.")

    def __str__(self) -> str:
        return f"radius {self.radius} ({2 * self.radius + 1} × {2 * self.radius + 1} pixels)"

    @staticmethod
    def of_radius(radius: Any) -> "Context":
        """With the strength that goes with a radius, and a temperature typical of that strength."""
        radius = int(radius) if isinstance(radius, np.integer) else radius
        strength = min(4.0 * (radius + 1), _STRONGEST) if isinstance(radius, int) else _STRONGEST
        return Context(radius, strength, strength / 3)

    @property
    def reach(self) -> int:
        """How far away the pixels that matter lie."""
        return max(self.radius, _LINE_REACH)

    def votes(self, codes: NDArray[Any], n_classes: int) -> tuple[NDArray[np.uint8], Mask]:
        """The neighbours' votes (m, rows, columns), and where a pixel's own code trails in them.

        `codes` has a margin of `reach`. One that is no class's, as at nodata, is no vote.
        """
        radius, reach, (height, width) = self.radius, self.reach, codes.shape
        # Flat arrays add several times as fast. What runs over from row to row lands in the margin.
        flat = np.append(codes, np.full(2 * reach, n_classes, codes.dtype))
        size = (height - 2 * reach) * width

        def shifted(values: NDArray[Any], down: int = 0, across: int = 0) -> NDArray[Any]:
            return values[..., (reach + down) * width + reach + across :][..., :size]

        cast = (flat == np.arange(n_classes, dtype=codes.dtype)[:, None]).view(np.uint8)
        totals = _running_sum(_running_sum(cast, 2 * radius + 1, width), 2 * radius + 1, 1)
        totals, own = shifted(totals, -radius, -radius), shifted(flat)
        totals -= shifted(cast)
        support, most = (totals * shifted(cast)).max(axis=0), totals.max(axis=0)
        thin = np.flatnonzero((support > 1) & (support < most >> 1))
        raised = thin[_on_lines(flat, thin + reach * (width + 1), width)]
        totals[own[raised], raised] = most[raised] - most[raised] // 8
        inside = slice(width - 2 * reach)
        trails = (support < most).reshape(-1, width)[:, inside]
        return totals.reshape(n_classes, -1, width)[:, :, inside], trails

    def scores(self, log_probabilities: Floats, votes: NDArray[Any]) -> Floats:
        """Log probabilities in context, up to a constant for each pixel; all are (m, pixels)."""
        n_neighbours = (2 * self.radius + 1) ** 2 - 1
        scores = votes * (self.strength / n_neighbours)
        scores += log_probabilities
        scores -= scores.max(axis=0)
        scores /= self.temperature
        return np.asarray(scores)

    def decide(
        self, log_probabilities: Floats, votes: NDArray[Any], decision: Decision
    ) -> tuple[Indices, Floats]:
        """The codes (pixels,) and probabilities (m, pixels) in context; none is quite 0."""
        odds = np.maximum(self.scores(log_probabilities, votes), FLOOR).astype(np.float32)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=0)
        return decision.choose(odds), odds

    def fields(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_fields(fields: Fields) -> "Context":
        radius: Any = fields.number("radius")
        radius = radius if radius % 1 else int(radius)
        return Context(radius, fields.number("strength"), fields.number("temperature"))


def overridden(context: Context | None, choice: ContextChoice) -> Context | None:
    """The context to map with, given the model's own."""
    if choice is None or choice == "none":
        return None
    if choice == "auto" or (context and choice == context.radius):
        return context
    return Context.of_radius(choice)


def _on_lines(flat: NDArray[Any], places: Indices, width: int) -> Mask:
    """Whether each place's code goes on in two directions that are within 45° of opposite."""
    (down, across), corridors = _corridors()
    agreeing = flat.take((down * width + across)[:, None] + places) == flat[places]
    arms = (corridors @ agreeing.astype(np.float32)).all(axis=1)
    return np.asarray((arms & (np.roll(arms, 3, axis=0) | np.roll(arms, 4, axis=0))).any(axis=0))


@cache
def _corridors() -> tuple[Indices, NDArray[np.float32]]:
    """The offsets in a square, and which lie each way at each distance: (8, distances, offsets)."""
    y, x = offsets = np.indices((2 * _LINE_REACH + 1,) * 2).reshape(2, -1) - _LINE_REACH
    angles = np.arange(8)[:, None, None] * np.pi / 4
    down, across = np.sin(angles).round(), np.cos(angles).round()
    that_way = (y * down + x * across > 0) & (abs(y * across - x * down) <= 1)
    that_far = abs(offsets).max(axis=0) == np.arange(1, _LINE_REACH + 1)[:, None]
    return offsets, (that_way & that_far).astype(np.float32)


def _running_sum(values: NDArray[np.uint8], count: int, step: int) -> NDArray[np.uint8]:
    """The sum of `count` entries of a row, `step` apart, from every entry that has so many."""
    length = values.shape[1] - (count - 1) * step
    totals = values[:, :length] + values[:, step : step + length]
    for start in range(2 * step, count * step, step):
        totals += values[:, start : start + length]
    return totals
