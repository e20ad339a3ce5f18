"""Tables as the workflow's `DataSource`."""

import math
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
from bayesproj.tables.features import FeatureReader
from bayesproj.tables.formats import WORKBOOK, suffix
from bayesproj.tables.labelled import LabelledRows
from bayesproj.tables.opening import open_tables
from bayesproj.tables.table import TableOptions
from bayesproj.workflow.source import Extras, ProgressBar, Written


class TableSource:
    """Tables that are read one after another, as one. The keywords are the command's options."""

    def __init__(self, paths: tuple[Path, ...], progress: ProgressBar, **given: Any) -> None:
        self.paths, self._progress, self._testing = paths, progress, False
        self.skipped: tuple[Skipped, ...] = ()
        nodata = given.pop("nodata", ())
        codes = [float(one) if re.match(PLAIN_NUMBER, one) else code_of(one) for one in nodata]
        finite = tuple(filter(math.isfinite, codes))  # NaN and infinity are missing in any case
        self._options = TableOptions(**given, nodata=None if "none" in nodata else finite)

    def dataset(self, seed: int, model: FittedModel | None = None) -> Dataset:
        with self._progress("Reading") as update:
            reader = FeatureReader(self.paths, self._options, model)
            return LabelledRows(reader).dataset(seed, update)

    def rows(self, model: FittedModel) -> Iterator[Rows]:
        reader = FeatureReader(self.paths, self._options, model)
        labelled, notes = LabelledRows(reader), []
        # After a fit, it is too late to refuse; and its baseline has no measure of typicality.
        if not self._testing or model.novelty.calibrated:
            notes = reader.check_alike(insist=self._options.any_units or self._testing)
        with self._progress("Scoring") as update:
            yield from labelled.batches(update)
        assert reader.bad_cells
        self.skipped = labelled.skipped
        for note in (*labelled.notes, *notes, *reader.bad_cells.surprises):
            warnings.warn(note, stacklevel=2)

    def for_testing(self, names: Sequence[str | Path]) -> "TableSource":
        """Test tables need only the features and the label. They are weighted if they can be."""
        paths, other = tuple(map(Path, names)), copy(self)
        for path in paths:
            if any(path.samefile(training) for training in self.paths):
                raise ValueError(f"--test: {path} is trained on, so it can't test the model.")
        group = "none" if self._options.group == "none" else None
        options = replace(self._options, group=group, columns=(), exclude=())
        if not any(suffix(path) in WORKBOOK for path in paths):
            options = replace(options, sheet=None)
        if options.weight:
            tables = open_tables(paths, options, options.roles.values())
            if not any(table.find(options.weight) for table in tables):
                options = replace(options, weight=None)
        other.paths, other._options, other._testing = paths, options, True
        return other

    def write_predictions(self, model: FittedModel, output: Path, extras: Extras) -> Written:
        with self._progress("Predicting") as update:
            reader = FeatureReader(self.paths, self._options, model)
            return Application(reader, output, update).predict(extras)

    def write_axes(self, model: FittedModel, output: Path) -> Written:
        with self._progress("Projecting") as update:
            reader = FeatureReader(self.paths, self._options, model)
            return Application(reader, output, update).transform(model.features.names)
