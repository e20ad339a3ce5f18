"""Tables as the workflow's `Source`."""

import re
import warnings
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesproj.model.fitted import FittedModel
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.statistics.levels import code_of
from bayesproj.statistics.numerals import PLAIN_NUMBER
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
        self.skipped: tuple[Skipped, ...] = ()
        codes = None if nodata == ("none",) else tuple(map(_nodata_code, nodata))
        self._dialect, self._testing = Dialect(**dialect, nodata=codes), False
        self._any_units, ungrouped = any_units, group == "none"
        self._roles = Roles(
            label, None if ungrouped else group, weight, columns, exclude, ungrouped
        )

    def dataset(self, seed: int, model: FittedModel | None = None) -> Dataset:
        with self._progress("Reading") as update:
            return self._labelled(model).dataset(seed, update)

    def rows(self, model: FittedModel) -> Iterator[Rows]:
        labelled = self._labelled(model)
        notes: list[str] = []
        # After a fit, it is too late to refuse; and its baseline has no measure of typicality.
        if not self._testing or model.novelty.calibrated:
            notes = labelled.check_alike(insist=self._any_units or self._testing)
        with self._progress("Scoring") as update:
            yield from labelled.batches(update)
        self.skipped = labelled.skipped
        for note in (*labelled.notes, *notes, *labelled.surprises):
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
        with self._progress("Predicting") as update:
            return self._application(model).predict(output, update, extras)

    def write_axes(self, model: FittedModel, output: Path) -> Written:
        with self._progress("Projecting") as update:
            return self._application(model).transform(output, update)

    @property
    def losses(self) -> tuple[Skipped, ...]:
        return self.skipped

    def _labelled(self, model: FittedModel | None) -> LabelledRows:
        return LabelledRows(self.paths, self._dialect_for(model), self._roles, model)

    def _application(self, model: FittedModel) -> Application:
        dialect = self._dialect_for(model)
        return Application(self.paths, dialect, self._roles, model, self._any_units)

    def _dialect_for(self, model: FittedModel | None) -> Dialect:
        """The dialect, with the codes for missing values that the model remembers."""
        if model is None or (given := self._dialect.nodata) is None:
            return self._dialect
        return replace(self._dialect, nodata=(*given, *model.columns.limits.nodata))


def _nodata_code(text: str) -> float:
    """A finite number as itself, and a word as the code that it would have as a level."""
    return float(text) if re.match(PLAIN_NUMBER, text) and text[-1].isdigit() else code_of(text)
