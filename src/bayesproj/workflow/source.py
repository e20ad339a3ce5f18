"""What the workflow needs of its input, be that a table or a scene."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

if TYPE_CHECKING:
    from bayesproj.model.decision import Rejection
    from bayesproj.model.fitted import FittedModel
    from bayesproj.statistics.dataset import Dataset, Skipped
    from bayesproj.validation.evaluation import Batch

#: `with progress("Reading") as update: update(done, total)`
ProgressBar: TypeAlias = Callable[[str], AbstractContextManager[Callable[[float, float], None]]]


@dataclass(frozen=True)
class Extras:
    """What `predict` writes beside the labels, and which rows it leaves without one.

    Attributes
    ----------
    reject : the typicality below which a row gets no label; "none" labels every row, and None
        leaves out only those that are grossly unlike every class
    """

    probabilities: bool = False
    confidence: bool = False
    typicality: bool = False
    reject: float | Literal["none"] | None = None

    @property
    def rejection(self) -> Rejection:
        """`reject` as a model takes it."""
        return None if self.reject == "none" else self.reject or "gross"


@dataclass(frozen=True)
class Written:
    """What `predict` or `transform` wrote.

    Attributes
    ----------
    count, unit : how many of what ("row", "pixel"), empty ones included
    class_counts : how many got each label; empty for axes
    losses : those left empty, and why
    notes : anything else that the user should be told, each a sentence
    """

    count: int
    unit: str
    class_counts: dict[Any, int] = field(default_factory=dict)
    losses: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()


class Source(Protocol):
    """An input with its options. Each method reads it afresh and shows its own progress.

    Given a model, a method delivers the features of `model.narrowed()`, in their order, and labels
    of the type of `model.classes_` wherever they match one.
    """

    @property
    def paths(self) -> tuple[Path, ...]:
        """Every file that is read, so that no output replaces one."""

    def dataset(self, seed: int, model: FittedModel | None = None) -> Dataset:
        """The labelled rows, summarised, with what was skipped."""

    def rows(self, model: FittedModel) -> Iterator[Batch]:
        """Every labelled row, in batches, to score the model on."""

    @property
    def losses(self) -> tuple[Skipped, ...]:
        """What the last finished pass of `rows` left out."""

    def for_testing(self, names: Sequence[str | Path]) -> Source:
        """The source that `--test` names: other tables, or other labels on the same scene."""

    def write_predictions(self, model: FittedModel, output: Path, extras: Extras) -> Written: ...

    def write_axes(self, model: FittedModel, output: Path) -> Written: ...
