"""What the workflow needs of its input, be that a table or a scene."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

if TYPE_CHECKING:
    from bayesproj.model.decision import Rejection
    from bayesproj.model.fitted import FittedModel
    from bayesproj.runtime.files import PathLike
    from bayesproj.statistics.dataset import Dataset, Skipped
    from bayesproj.validation.evaluation import Batch

#: `with progress("Reading") as update: update(done, total)`
ProgressBar: TypeAlias = Callable[[str], AbstractContextManager[Callable[[float, float], None]]]
#: pandas reads this entry of a Parquet file's metadata into `DataFrame.attrs`, and writes it back.
#: So a table whose rows were filtered or relabelled in pandas is still an extract.
ATTRIBUTES, EXTRACT = b"PANDAS_ATTRS", "bayesproj extract"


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
    """The counts of what was written: a map, a file of axes or a table of predictions.

    A map's counts are not areas, since they carry its mistakes: `assess` estimates those.

    Attributes
    ----------
    count, unit : how many of what ("row", "pixel") were written, empty ones included
    classes : how many got each label; empty for axes
    skipped : those left empty, by cause
    notes : anything else that the user should be told, each a sentence
    ids : the value that stands for each label in a map
    rejected, rejected_id : how many of a map's pixels are unlike every class, and their value
    """

    count: int
    unit: str
    classes: dict[Any, int] = field(default_factory=dict)
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    ids: dict[Any, int] = field(default_factory=dict)
    rejected: int = 0
    rejected_id: int | None = None

    @property
    def pixels(self) -> int:
        """The size of a map."""
        return self.count

    @property
    def nodata(self) -> int:
        """How many of a map's pixels are nodata."""
        return sum(each.count for each in self.skipped) - self.rejected


class DataSource(Protocol):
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
    def skipped(self) -> tuple[Skipped, ...]:
        """What the last finished pass of `rows` left out."""

    def for_testing(self, names: Sequence[str | Path]) -> DataSource:
        """The source that `--test` names: other tables, or other labels on the same scene."""

    def write_predictions(self, model: FittedModel, output: Path, extras: Extras) -> Written: ...

    def write_axes(self, model: FittedModel, output: Path) -> Written: ...


def extract_header(path: PathLike) -> Any:
    """What an extract records of its scenes, or None for any other file."""
    if Path(path).suffix.lower() != ".parquet":
        return None
    from pyarrow import parquet

    try:
        return json.loads(parquet.read_schema(path).metadata[ATTRIBUTES])[EXTRACT]
    except (OSError, ValueError, LookupError, TypeError):  # the reader of tables says what is wrong
        return None
