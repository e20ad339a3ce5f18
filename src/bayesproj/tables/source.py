"""Tables as the workflow's `Source`."""

import warnings
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesproj.model.fitted import FittedModel
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.statistics.rows import Rows
from bayesproj.tables.applying import Application
from bayesproj.tables.columns import Roles
from bayesproj.tables.formats import WORKBOOK, suffix
from bayesproj.tables.labelled import LabelledRows
from bayesproj.tables.opening import open_tables
from bayesproj.tables.table import Dialect
from bayesproj.workflow.source import Extras, ProgressBar, Written


class TableSource:
    """A `Source` of rows. Several tables are read one after another, as one.

    The keywords are the command line's options.
    """

    def __init__(
        self,
        paths: tuple[Path, ...],
        progress: ProgressBar,
        *,
        label: str | None = None,
        group: str | None = None,
        weight: str | None = None,
        columns: tuple[str, ...] = (),
        exclude: tuple[str, ...] = (),
        nodata: tuple[str, ...] = (),
        any_units: bool = False,
        **dialect: Any,
    ) -> None:
        self.paths, self._progress = paths, progress
        self.losses: tuple[Skipped, ...] = ()
        self._dialect, self._testing = Dialect(**dialect), False
        self._any_units, ungrouped = any_units, group == "none"
        fills = None if nodata == ("none",) else tuple(map(float, nodata))
        self._roles = Roles(
            label, None if ungrouped else group, weight, columns, exclude, ungrouped, fills
        )

    def dataset(self, seed: int, model: FittedModel | None = None) -> Dataset:
        with self._progress("Reading") as update:
            return LabelledRows(self.paths, self._dialect, self._roles, model).dataset(seed, update)

    def rows(self, model: FittedModel) -> Iterator[Rows]:
        labelled = LabelledRows(self.paths, self._dialect, self._roles, model)
        notes = labelled.notes
        # After a fit, it is too late to refuse; and its baseline has no measure of typicality.
        if not self._testing or model.typicality_stage:
            notes += tuple(labelled.check_alike(insist=self._any_units or self._testing))
        with self._progress("Scoring") as update:
            yield from labelled.batches(update)
        self.losses = labelled.losses
        for note in notes + labelled.surprises:
            warnings.warn(note, stacklevel=2)

    def for_testing(self, names: Sequence[str | Path]) -> "TableSource":
        """Test tables need only the features and the label. They are weighted if they can be."""
        paths = tuple(map(Path, names))
        for path in paths:
            if any(path.samefile(training) for training in self.paths):
                raise ValueError(f"--test: {path} is trained on, so it can't test the model.")
        other = copy(self)
        other.paths, other._testing = paths, True
        if not any(suffix(path) in WORKBOOK for path in paths):
            other._dialect = replace(self._dialect, sheet=None)
        label, weight = self._roles.label, self._roles.weight
        if label and weight:
            tables = open_tables(paths, other._dialect, (label, weight))
            weight = weight if any(table.find(weight) for table in tables) else None
        other._roles = replace(self._roles, group=None, weight=weight, columns=(), exclude=())
        return other

    def write_predictions(self, model: FittedModel, output: Path, extras: Extras) -> Written:
        job = Application(self.paths, self._dialect, self._roles, model, self._any_units)
        with self._progress("Predicting") as update:
            return job.predict(output, update, extras)

    def write_axes(self, model: FittedModel, output: Path) -> Written:
        job = Application(self.paths, self._dialect, self._roles, model, self._any_units)
        with self._progress("Projecting") as update:
            return job.transform(output, update)
