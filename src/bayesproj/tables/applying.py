"""A model applied to tables, row for row: its labels or its axes beside the other columns."""

from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bayesproj.model.bad_cells import BadCellCounter
from bayesproj.model.decision import Decisions, Rejection
from bayesproj.model.fitted import FittedModel
from bayesproj.model.unlike import check_alike
from bayesproj.model.verdicts import Verdicts
from bayesproj.runtime.arrays import Floats, Labels
from bayesproj.runtime.quoting import listing
from bayesproj.statistics.dataset import Skipped
from bayesproj.tables import formats, results
from bayesproj.tables.cells import as_cells
from bayesproj.tables.classes import read_groups
from bayesproj.tables.columns import Roles, match_by_name
from bayesproj.tables.features import FeatureReader, sample_of
from bayesproj.tables.matching import expected_names, match_features
from bayesproj.tables.opening import open_tables
from bayesproj.tables.parquet import with_metadata
from bayesproj.tables.pipeline import Progress, ahead
from bayesproj.tables.table import CellBatch, Dialect, is_text
from bayesproj.tables.writing import check_format, write_table
from bayesproj.workflow.source import Extras, Written

#: The new columns for a batch, from its features and, if rows are grouped, their groups.
_Compute = Callable[[Floats, Labels | None], list[pa.Array]]


class Application:
    """A model matched to some tables. It refuses them if most rows are unlike its training data."""

    def __init__(
        self,
        paths: Sequence[Path],
        dialect: Dialect,
        roles: Roles,
        model: FittedModel,
        insist: bool,
    ) -> None:
        self._tables = open_tables(paths, dialect, expected_names(model))
        choices = [match_features(table, roles, model) for table in self._tables]
        self._readers = [
            FeatureReader(table, choice, fitted=True)
            for table, choice in zip(self._tables, choices, strict=True)
        ]
        self._groups = [roles.special(table).get("group") for table in self._tables]
        self._trained_on = model.features.names or choices[0].features
        self._model = model.narrowed()
        if dialect.nodata is None:
            self._model = self._model.with_first_member(columns=self._model.columns.unfenced())
        self._bad_cells = BadCellCounter(self._model, choices[0].features)
        self._notes, self._count = list(choices[0].notes), 0
        self._notes += check_alike(
            self._model, sample_of(self._readers), names=choices[0].features, insist=insist
        )

    def predict(self, output: Path, progress: Progress, extras: Extras) -> Written:
        model, labels = self._model, self._model.classes_.tolist()
        cells, counts = pa.array([*labels, None, None]), np.zeros(len(labels) + 2, np.int64)
        reject = model.decision.rejection(extras.rejection)
        names = [results.PREDICTED]
        names += [results.CONFIDENCE] * extras.confidence + [results.TYPICALITY] * extras.typicality
        names += [f"{results.PROBABILITY}{label}" for label in labels if extras.probabilities]
        verdicts = self._verdicts(reject) if self._groups[0] else None
        if verdicts:
            names += [results.GROUP + name for name in names[: 1 + extras.confidence]]

        def classify(X: Floats, groups: Labels | None) -> list[pa.Array]:
            wanted = {name: getattr(extras, name) for name in Decisions._fields[1:]}
            found = model.decide(X, reject=reject, **wanted)
            counts[:] += np.bincount(found.codes, minlength=len(counts))
            numbers = [one for one in (found.confidence, found.typicality) if one is not None]
            numbers += list(found.probabilities.T) if extras.probabilities else []
            lacking = found.codes == len(labels) + 1
            columns = [cells.take(found.codes), *(pa.array(one, mask=lacking) for one in numbers)]
            if verdicts and groups is not None:
                known, verdict = verdicts
                places = pa.array(np.searchsorted(known, groups), mask=groups == "")
                own = [cells.take(verdict.codes), verdict.confidence][: 1 + extras.confidence]
                columns += [pa.array(column).take(places) for column in own]
            return columns

        first = self._tables[0]
        stale = {name for name in first.names if results.is_earlier_result(first, name)}
        self._write(output, list(first.names), names, classify, progress, stale)
        unlike = (
            "grossly unlike every class, or with an outlier that decides the label"
            if reject == "gross"
            else f"typicality below {reject}"
        )
        causes = [f"{unlike}; --reject none labels every row", "too many missing values"]
        return self._written(dict(zip(labels, counts.tolist(), strict=False)), causes, counts[-2:])

    def transform(self, output: Path, progress: Progress) -> Written:
        first, model, counts = self._tables[0], self._model, np.zeros(1, np.int64)

        def project(X: Floats, groups: Labels | None) -> list[pa.Array]:
            lacking = model.lacking(X)
            counts[0] += lacking.sum()
            places = pa.array((~lacking).cumsum() - 1, mask=lacking)
            axes = model.transform(X[~lacking] if lacking.any() else X)
            return [pa.array(axis).take(places) for axis in axes.T]

        replaced = set(map(first.find, self._trained_on))
        kept = [name for name in first.names if name not in replaced]
        added = [f"axis{number + 1}" for number in range(model.n_components_)]
        self._write(output, kept, added, project, progress, set())
        return self._written({}, ["too many missing values"], counts)

    def _verdicts(self, reject: Rejection) -> tuple[Labels, Decisions]:
        """The groups, sorted, and the verdict on each. This takes a pass of its own."""
        verdicts = Verdicts(self._model)
        for reader, name in zip(self._readers, filter(None, self._groups), strict=True):
            for batch, (X, _) in reader.batches([name], as_written=name in reader.numeric):
                decisions = self._model.decide(X, reject=reject, probabilities=True)
                verdicts.add(read_groups(batch.cells[name]), decisions)
        groups, found = verdicts.result()
        order = np.argsort(groups)
        return np.asarray(groups)[order], Decisions(found.codes[order], found.confidence[order])

    def _write(
        self,
        output: Path,
        kept: list[str],
        added: list[str],
        compute: _Compute,
        progress: Progress,
        stale: set[str],
    ) -> None:
        check_format(output)
        typed, cells = formats.suffix(output) in formats.PARQUET, self._tables[0].head.cells
        if nested := [name for name in kept if not typed and pa.types.is_nested(cells[name].type)]:
            self._notes.append(f"Text can't hold {listing(nested)}. Write .parquet to keep them.")
            kept = [name for name in kept if name not in nested]
        names = self._made_room(kept, stale | set(added)) + added
        numeric = set(self._readers[0].numeric) - set(added)

        def parts() -> Generator[pa.Table]:
            for done, columns in ahead(self._columns(kept, compute, typed)):
                if any(reader.numbers.stray_words for reader in self._readers):
                    numeric.clear()  # a stray word may be a formula
                part = pa.table(columns, names=names)
                yield with_metadata(part, self._tables, added) if typed else part
                progress(done, len(self._tables))

        paths = [table.path for table in self._tables]
        write_table(output, parts(), numeric, paths)
        if empty_rows := sum(table.empty_rows for table in self._tables):
            self._notes.append(f"Wholly empty rows are not copied; there were {empty_rows:,}.")

    def _columns(
        self, kept: list[str], compute: _Compute, typed: bool
    ) -> Generator[tuple[float, list[pa.Array]]]:
        first = self._tables[0]
        for number, (reader, group) in enumerate(zip(self._readers, self._groups, strict=True)):
            match_by_name(first, reader.table.names, f"{reader.table.path} has")
            own = match_by_name(reader.table, kept, f"{first.path} has")
            for batch, features in reader.batches(own, as_written=True):
                self._count += len(batch)
                self._bad_cells.add(features.X, features.levels, batch.numbers)
                groups = read_groups(batch.cells[group]) if group else None
                copied = _copied(reader, batch, own, typed)
                yield number + batch.done, copied + compute(features.X, groups)

    def _made_room(self, names: list[str], displaced: set[str]) -> list[str]:
        """The input's names, changed where they would pass for, or clash with, the new columns."""
        moved = [name for name in names if name in displaced]
        if not moved:
            return names
        prefix, staying = results.PREVIOUS, set(names) - displaced
        while any(prefix + name in staying for name in moved):
            prefix += results.PREVIOUS
        self._notes.append(
            f"The input's {listing(moved)} can be found under the prefix {prefix!r}."
        )
        return [prefix + name if name in displaced else name for name in names]

    def _written(self, class_counts: dict[Any, int], causes: list[str], counts: Any) -> Written:
        pairs = zip(counts.tolist(), causes, strict=True)
        losses = tuple(Skipped(count, "row", cause) for count, cause in pairs if count)
        words = [note for reader in self._readers for note in reader.numbers.notes]
        notes = (*self._notes, *self._bad_cells.notes, *words)
        return Written(self._count, "row", class_counts, losses, notes)


def _copied(
    reader: FeatureReader, batch: CellBatch, names: Sequence[str], typed: bool
) -> list[Any]:
    """Cells as they were written, but for features that must become plain numbers."""
    columns = {name: batch.cells[name] for name in names}
    if typed or reader.numbers.decimal == "," or reader.table.dialect.decimal:
        texts = [name for name in reader.numeric if name in columns and is_text(columns[name].type)]
        columns.update(
            zip(texts, map(as_cells, reader.numbers.matrix(batch, texts).T), strict=True)
        )
    return list(columns.values())
