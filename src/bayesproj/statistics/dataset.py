"""What reading a labelled table or scene yields."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from bayesproj.runtime.arrays import Array, Indices
from bayesproj.statistics.imagery import Imagery
from bayesproj.statistics.summary import Summary


@dataclass(frozen=True)
class Skipped:
    """Rows, pixels or shapes that were left out: how many of what, why, and of which class."""

    count: int
    unit: str  # singular: "row", "pixel", "polygon"
    cause: str  # completes "3 rows skipped: ..."
    label: Any = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Summarised rows, with what their source knows about them.

    Attributes
    ----------
    summary : the rows; `summary.sample.names` names the features
    wavelengths : of each feature, in nanometres, where known
    unit : what a row is called, "row" or "pixel"
    grouping : what a group is called ("polygon", "patch", a column's name), if there are groups
    group_counts : groups of each class, by label
    skipped : what was left out
    notes : anything else that the user should be told, each a sentence
    imagery : for pixels, what a model remembers of their scene
    surroundings : for pixels, a function of some rows of the sample and a radius r. It gives the
        values of the pixels that near to them, and an index (rows, 2r + 1, 2r + 1) into those,
        -1 where there is none.
    whole_scene : for pixels, a function that samples the whole scene, labelled or not
    group_ids : what the user's file calls each group, such as a polygon's feature id
    colours : of each class, by label, as the training file spells them
    """

    summary: Summary
    wavelengths: tuple[float, ...] | None = None
    unit: str = "row"
    grouping: str | None = None
    group_counts: dict[Any, int] = field(default_factory=dict)
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    imagery: Imagery | None = None
    surroundings: Callable[[Indices, int], tuple[Array, Indices]] | None = None
    whole_scene: Callable[[], Array] | None = None
    group_ids: dict[Any, Any] = field(default_factory=dict)
    colours: dict[Any, str] = field(default_factory=dict)
