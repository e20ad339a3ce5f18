"""Tables as the workflow's `DataSource`: rows to train on, and a model's results beside theirs."""

import math
import re
import warnings
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bayesproj.model.decision import Decisions, Rejection, Verdicts
from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Labels
from bayesproj.runtime.wording import listing
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.statistics.levels import code_of
from bayesproj.statistics.numerals import PLAIN_NUMBER
from bayesproj.statistics.rows import Rows
from bayesproj.tables import formats
from bayesproj.tables.bookkeeping import is_earlier_result
from bayesproj.tables.classes import read_groups
from bayesproj.tables.columns import match_by_name
from bayesproj.tables.features import FeatureBatch, FeatureReader
from bayesproj.tables.formats import WORKBOOK, suffix
from bayesproj.tables.labelled import LabelledRows
from bayesproj.tables.opening import open_tables
from bayesproj.tables.parquet import with_metadata
from bayesproj.tables.table import Progress, TableOptions, ahead, is_text
from bayesproj.tables.writing import check_format, write_table
from bayesproj.workflow.source import Extras, ProgressBar, Written

_LACKING = "too many missing values"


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


class Application:
    """The reader's model and tables. It refuses them if most rows are unlike its training data."""

    def __init__(self, reader: FeatureReader, output: Path, progress: Progress) -> None:
        assert reader.model
        self._reader, self._first, self._model = reader, reader.tables[0], reader.model
        self._output, self._progress, self._count = output, progress, 0
        check_format(output)
        for table in reader.tables[1:]:
            match_by_name(self._first, table.names, f"{table.path} has")
        self._notes = reader.check_alike(insist=self._first.options.any_units)

    def predict(self, extras: Extras) -> Written:
        labels = self._model.classes_.tolist()
        reject = self._model.decision.rejection(extras.rejection)
        # Two more codes stand for a rejected row and for one with too many missing values.
        cells, counts = pa.array([*labels, None, None]), np.zeros(len(labels) + 2, np.int64)
        wanted = {name: getattr(extras, name) for name in Decisions._fields[1:]}
        measures = [name for name in ("confidence", "typicality") if wanted[name]]
        group = self._reader.special.get("group")
        verdicts = self._verdicts(group, reject) if group else None

        def classify(batch: FeatureBatch) -> dict[str, pa.Array]:
            found = self._model.decide(batch.X, reject=reject, **wanted)
            counts[:] += np.bincount(found.codes, minlength=len(counts))
            numbers = {name: getattr(found, name) for name in measures}
            for at, label in enumerate(labels if extras.probabilities else ()):
                numbers[f"probability_{label}"] = found.probabilities[:, at]
            added, lacking = {"predicted": cells.take(found.codes)}, found.codes == len(labels) + 1
            added |= {name: pa.array(values, mask=lacking) for name, values in numbers.items()}
            if verdicts:
                (known, verdict), groups = verdicts, read_groups(batch.raw.cells[group])
                places = pa.array(np.searchsorted(known, groups), mask=groups == "")
                added["group_predicted"] = cells.take(verdict.codes).take(places)
                if extras.confidence:
                    added["group_confidence"] = pa.array(verdict.confidence).take(places)
            return added

        self._write(self._first.names, classify)
        unlike = "grossly unlike every class, or with an outlier that decides the label"
        unlike = unlike if reject == "gross" else f"typicality below {reject}"
        empty = {f"{unlike}; --reject none labels every row": counts[-2], _LACKING: counts[-1]}
        return self._written(dict(zip(labels, counts.tolist(), strict=False)), empty)

    def transform(self, trained_on: Collection[str] | None) -> Written:
        """The axes take the place of every column that the model was `trained_on`."""
        empty = {_LACKING: 0}

        def project(batch: FeatureBatch) -> dict[str, pa.Array]:
            lacking = self._model.lacking(batch.X)
            empty[_LACKING] += lacking.sum()
            places = pa.array((~lacking).cumsum() - 1, mask=lacking)
            axes = self._model.transform(batch.X[~lacking] if lacking.any() else batch.X)
            return {f"axis{at}": pa.array(axis).take(places) for at, axis in enumerate(axes.T, 1)}

        replaced = set(map(self._first.find, trained_on or self._reader.features))
        self._write([name for name in self._first.names if name not in replaced], project)
        return self._written({}, empty)

    def _verdicts(self, group: str, reject: Rejection) -> tuple[Labels, Decisions]:
        """The groups, sorted, and the verdict on each. This takes a pass of its own."""
        verdicts = Verdicts(self._model.decision)
        for batch in self._reader.batches([group], None):
            decisions = self._model.decide(batch.X, reject=reject, probabilities=True)
            verdicts.add(read_groups(batch.raw.cells[group]), decisions)
        groups, found = verdicts.result()
        order = np.argsort(groups)
        return np.asarray(groups)[order], Decisions(found.codes[order], found.confidence[order])

    def _write(
        self, kept: Sequence[str], compute: Callable[[FeatureBatch], dict[str, pa.Array]]
    ) -> None:
        """Write the `kept` columns, and then the computed ones."""
        typed, head = formats.suffix(self._output) in formats.PARQUET, self._first.head.cells
        if nested := [name for name in kept if not typed and pa.types.is_nested(head[name].type)]:
            self._notes.append(f"Text can't hold {listing(nested)}. Write .parquet to keep them.")
            kept = [name for name in kept if name not in nested]
        numeric, no_formulas, names = {*self._reader.numeric}, {*self._reader.numeric}, list[str]()

        def parts() -> Generator[pa.Table]:
            for batch in self._reader.batches(kept, self._progress):
                self._count += len(batch.X)
                copied, added = _copied(batch, kept, numeric, typed), compute(batch)
                if not names:
                    names.extend([*self._made_room(kept, added), *added])
                no_formulas.difference_update(added, batch.number_reader.stray_words)
                part = pa.table([*copied, *added.values()], names=names)
                yield with_metadata(part, self._reader.tables, added) if typed else part

        paths = [table.path for table in self._reader.tables]
        write_table(self._output, ahead(parts()), no_formulas, paths)

    def _made_room(self, names: Sequence[str], added: Collection[str]) -> list[str]:
        """The input's names, changed where they would pass for, or clash with, the new columns."""
        stale = "predicted" in added
        moved = [one for one in names if one in added or (stale and is_earlier_result(one, names))]
        prefix = "previous_"
        while any(prefix + name in set(names) - set(moved) for name in moved):
            prefix += "previous_"
        if moved:
            self._notes.append(f"The input's {listing(moved)} now have the prefix {prefix!r}.")
        return [prefix + name if name in moved else name for name in names]

    def _written(self, class_counts: dict[Any, int], empty: dict[str, int]) -> Written:
        assert self._reader.bad_cells
        skipped = tuple(Skipped(int(n), "row", cause) for cause, n in empty.items() if n)
        notes = [*self._notes, *self._reader.bad_cells.notes, *self._reader.notes]
        if empty_rows := sum(table.empty_rows for table in self._reader.tables):
            notes.append(f"Wholly empty rows are not copied; there were {empty_rows:,}.")
        return Written(self._count, "row", class_counts, skipped, tuple(notes))


def _copied(batch: FeatureBatch, names: Sequence[str], numeric: set[str], typed: bool) -> list[Any]:
    """Cells as they were written, but for features that must become plain numbers."""
    columns, reader = {name: batch.raw.cells[name] for name in names}, batch.number_reader
    if typed or reader.decimal == "," or reader.table.options.decimal:
        texts = [name for name in names if name in numeric and is_text(columns[name].type)]
        for name, values in zip(texts, reader.matrix(batch.raw, texts).T, strict=True):
            columns[name] = pa.array(values, from_pandas=True)  # which makes NaN null
    return list(columns.values())
