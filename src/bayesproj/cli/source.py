"""What a command needs of its input, be that a table or a scene."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from bayesproj.cli.declare import given
from bayesproj.cli.options import Extras, Input, Labelling

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel
    from bayesproj.statistics.dataset import Dataset, Skipped
    from bayesproj.statistics.rows import Rows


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

    def rows(self, model: FittedModel) -> Iterator[Rows]:
        """Every labelled row, in batches, to score the model on."""

    @property
    def losses(self) -> tuple[Skipped, ...]:
        """What the last finished pass of `rows` left out."""

    def for_testing(self, paths: tuple[Path, ...]) -> Source:
        """The source that `--test` names: other tables, or other labels on the same scene."""

    def write_predictions(self, model: FittedModel, output: Path, extras: Extras) -> Written: ...

    def write_axes(self, model: FittedModel, output: Path) -> Written: ...


def open_source(inputs: Input, labelling: Labelling | None = None) -> Source:
    """The table or scene that the arguments name."""
    from bayesproj.tables.formats import is_table

    labelling = labelling or Labelling()
    for_tables = given(inputs.table) + given(labelling.table)
    for_scenes = given(inputs.scene) + given(labelling.scene)
    if is_table(inputs.paths[0]):
        from bayesproj.cli.table_source import TableSource

        refuse_options(for_scenes, "scenes", inputs.paths[0])
        return TableSource(inputs, labelling)
    refuse_options(for_tables, "tables", inputs.paths[0])
    if labelling.label is not None and labelling.scene.training is None:
        raise ValueError(
            f"by its name {inputs.paths[0]} is a scene, and needs polygons, points or a label "
            "raster from --training. If it is a table, end its name in .csv, .parquet or .xlsx."
        )
    from bayesproj.cli.scene_source import SceneSource

    return SceneSource(inputs, labelling)


def refuse_options(flags: list[str], meant_for: str, path: Path) -> None:
    """An option that would be ignored is an error."""
    if flags:
        kind = "a scene" if meant_for == "tables" else "a table"
        raise ValueError(f"{flags[0]} is for {meant_for}, but by its name {path} is {kind}.")
