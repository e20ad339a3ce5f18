"""Tables as a stream of labelled rows, with a count of all that is left out."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bayesproj.model.bad_cells import BadCellCounter
from bayesproj.model.fitted import FittedModel
from bayesproj.model.unlike import check_alike
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.limits import check_class_count
from bayesproj.runtime.quoting import listing, quote
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.statistics.labels import match
from bayesproj.statistics.levels import level_named
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.tables import columns
from bayesproj.tables.association import examine
from bayesproj.tables.bookkeeping import EMPTY
from bayesproj.tables.classes import check_classes, read_categories, read_groups
from bayesproj.tables.columns import Roles
from bayesproj.tables.features import FeatureMatrix, FeatureReader, sample_of
from bayesproj.tables.matching import expected_names, match_features
from bayesproj.tables.names import wavelengths_of
from bayesproj.tables.opening import open_tables
from bayesproj.tables.pipeline import Progress, ahead
from bayesproj.tables.profiles import present
from bayesproj.tables.table import CellBatch, Dialect, Table, blaming

#: For each cause of skipping a row, how many rows of each label it has cost. None has the rest.
_RowCounts = defaultdict[str | None, Counter[Any]]


class LabelledRows:
    """The labelled rows of some tables, for a fit or matched to a model.

    `skipped` and `notes` are complete once `dataset` has returned or `batches` has run out.
    """

    def __init__(
        self, paths: Sequence[Path], dialect: Dialect, roles: Roles, model: FittedModel | None
    ) -> None:
        expected = [name for name in (roles.label, roles.group, roles.weight) if name]
        expected += expected_names(model) if model else ()
        self.tables, self.roles = open_tables(paths, dialect, expected), roles
        if roles.label is None:
            header = listing(self.tables[0].names)
            raise ValueError(f"name the column of classes with --label: {header}.")
        if model is None:
            choices = columns.choose_features(self.tables, roles)
        else:
            choices = [match_features(table, roles, model) for table in self.tables]
        choices = columns.with_suspects(self.tables, roles, choices)
        self._readers = [
            FeatureReader(table, choice, fitted=model is not None)
            for table, choice in zip(self.tables, choices, strict=True)
        ]
        self._model, self._choice = model and model.narrowed(), choices[0]
        self._notes = list(self._choice.notes)
        names = self._choice.features
        self._bad_cells = BadCellCounter(self._model, names) if self._model else None
        self._counts: _RowCounts = defaultdict(Counter)
        self._group_names: defaultdict[Any, set[str]] = defaultdict(set)
        #: What `_examine` finds: the numbers of the features, and of the column with the groups.
        self._features = np.arange(len(self._choice.features))
        self._group: int | None = None
        self._group_levels: dict[float, str] = {}

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        causes = self._counts.items()
        return tuple(Skipped(n.total(), "row", cause) for cause, n in causes if cause and n)

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self._notes, *(note for one in self._readers for note in one.numbers.notes))

    @property
    def surprises(self) -> tuple[str, ...]:
        """Notes on the outliers and unknown levels that the model has met so far."""
        return tuple(self._bad_cells.surprises) if self._bad_cells else ()

    def check_alike(self, insist: bool) -> list[str]:
        """Refuse rows that are mostly unlike the model's training data, or return notes on them."""
        assert self._model is not None
        names = self._choice.features
        return check_alike(self._model, sample_of(self._readers), names=names, insist=insist)

    def dataset(self, seed: int, progress: Progress) -> Dataset:
        """The rules that need labels judge the sample, which is drawn from all of the input."""
        summary = Summary.of_batches(self._first_pass(progress), seed)
        if not summary.class_rows.any():
            raise ValueError(f"--weight: every weight in {quote(self.roles.weight)} is 0.")
        self._examine(summary.sample)
        summary = replace(summary, sample=self._grouped(summary.sample))
        self._count_groups(summary.sample)
        summary = summary.rereading(self._further_pass).with_columns(self._features)
        return Dataset(
            summary,
            wavelengths=wavelengths_of(names) if (names := summary.sample.names) else None,
            grouping=self.roles.group if self._group is None else self._grouping,
            group_counts={label: len(names) for label, names in self._group_names.items()},
            skipped=self.skipped,
            notes=self.notes,
        )

    def batches(self, progress: Progress) -> Iterator[Rows]:
        """The rows to score a model on. Their groups are sought in the first batch."""
        for number, rows in enumerate(self._first_pass(progress)):
            if number == 0:
                self._examine(rows)
            yield self._grouped(rows).with_columns(self._features)

    def _first_pass(self, progress: Progress) -> Iterator[Rows]:
        for number, reader in enumerate(self._readers):
            for rows, done in ahead(self._read(reader, self._counts, self._bad_cells)):
                self._count_groups(rows)
                yield rows
                progress(number + done, len(self.tables))
        if not (kept := self._counts[None]):
            causes = " and ".join(loss.cause for loss in self.skipped) or "no cells"
            raise ValueError(f"{self.tables[0].path} has no usable row: all have {causes}.")
        if self._model is None:
            check_classes(kept, self.roles.label or "")
            for cause, counts in self._counts.items():
                for label in counts.keys() - kept.keys() - {None}:
                    raise ValueError(
                        f"class {quote(label)} has no rows left: {counts[label]:,} have {cause}. "
                        "Fill them in, or delete them."
                    )

    def _further_pass(self) -> Iterator[Rows]:
        """The rows of the first pass, with the groups that were found after it."""
        for reader in self._readers:
            for rows, _ in ahead(self._read(reader, defaultdict(Counter), None)):
                yield self._grouped(rows)

    def _examine(self, rows: Rows) -> None:
        """Settle the features and the groups, by the rules that need labels."""
        choice, judge_features = self._choice, self._model is None and not self.roles.columns
        reasons, group = examine(rows, list(choice.suspects.values()), judge_features)
        left_out = choice.left_out | {choice.columns[at]: why for at, why in reasons.items()}
        self._features = np.setdiff1d(self._features, list(reasons)).astype(np.intp)
        columns.require_features(self.tables[0], self._features.tolist(), left_out)
        if described := columns.describe_left_out(left_out):
            self._notes.append(f"Not used as features: {described}. --columns overrides this.")
        if group is not None and self.roles.finds_group:
            self._group, self._group_levels = group, dict(rows.levels.get(group, {}))
            self._grouping = name = choice.columns[group]
            shared = "stem of " * (choice.suspects.get(name) == "stem") + quote(name)
            self._notes.append(
                f"Rows with the same {shared} are held out together. --group none declines this."
            )

    def _grouped(self, rows: Rows) -> Rows:
        """The rows with the groups that were found, each spelt the same in every batch."""
        if self._group is None:
            return rows
        codes, places = np.unique(rows.X[:, self._group], return_inverse=True)
        known = {**rows.levels.get(self._group, {}), **self._group_levels}
        names = [level_named(code, known) for code in codes.tolist()]
        return replace(rows, groups=np.array(names, object)[places])

    def _count_groups(self, rows: Rows) -> None:
        if rows.groups is not None:
            for code, label in enumerate(rows.labels.tolist()):
                self._group_names[label].update(rows.groups[rows.codes == code])

    def _read(
        self, reader: FeatureReader, counts: _RowCounts, bad_cells: BadCellCounter | None
    ) -> Generator[tuple[Rows, float]]:
        table, special = reader.table, self.roles.special(reader.table)
        empty = [name for name, reason in reader.choice.left_out.items() if reason == EMPTY]
        for batch, features in reader.batches([*special.values(), *empty], as_written=False):
            _check_still_empty(table, batch, empty)
            if bad_cells:
                bad_cells.add(features.X[:, self._features], features.levels, batch.numbers)
            weights = _weights(reader, batch, special["weight"]) if "weight" in special else None
            with blaming(table.path):
                rows = self._rows(batch, features, weights, special, counts)
            if rows is not None:
                yield rows, batch.done

    def _rows(
        self,
        batch: CellBatch,
        features: FeatureMatrix,
        weights: Floats | None,
        special: dict[str, str],
        counts: _RowCounts,
    ) -> Rows | None:
        labels, codes = read_categories(batch.cells[special["label"]])
        check_class_count(len(labels) - 1)
        names: tuple[str, ...] | None = self._choice.columns
        if self._model:
            matched = iter(match([one for one in labels if one is not None], self._model.classes_))
            labels = [None if label is None else next(matched) for label in labels]
            names = self._model.features.names
            names = names and (*names, *self._choice.suspects)
        unusable = {
            "no label": np.array([label is None for label in labels])[codes],
            "no weight": weights is not None and ~np.isfinite(weights),
            "too many missing values": self._lacking(features.X[:, : len(self._choice.features)]),
        }
        kept = np.ones(len(batch), bool)
        for cause, mask in unusable.items():
            counts[cause].update(_tally(labels, codes[kept & mask]))
            kept &= np.logical_not(mask)
        if not (class_rows := _tally(labels, codes[kept])):
            return None
        counts[None].update(class_rows)
        place = {label: at for at, label in enumerate(sorted(class_rows))}
        rows = Rows(
            features.X,
            np.array(list(place)),
            np.array([place.get(label, 0) for label in labels])[codes],
            weights,
            read_groups(batch.cells[special["group"]]) if "group" in special else None,
            names,
            features.levels,
            self.tables[0].dialect.nodata,
            batch.numbers,
        )
        return rows if kept.all() else rows.take(np.flatnonzero(kept))

    def _lacking(self, X: Floats) -> Mask:
        """The rows that a model would not label; or, for a fit, those with no feature at all."""
        if self._model:
            return self._model.lacking(X)
        lacking = np.isnan(X[:, 0])
        lacking[lacking] = np.isnan(X[lacking]).all(axis=1)
        return lacking


def _weights(reader: FeatureReader, batch: CellBatch, name: str) -> Floats:
    weights = reader.numbers.matrix(batch, [name])[:, 0]
    for at in np.flatnonzero(weights < 0):
        raise ValueError(
            f"{reader.table.path}, row {batch.numbers[at]}: the weight {weights[at]:g} is "
            "negative. Weights count rows, from 0 up."
        )
    return weights


def _tally(labels: list[Any], codes: Indices) -> Counter[Any]:
    """Rows by label. Several spellings may have become the same label."""
    counts: Counter[Any] = Counter()
    for label, count in zip(labels, np.bincount(codes).tolist(), strict=False):
        counts[label] += count
    return +counts


def _check_still_empty(table: Table, batch: CellBatch, names: Sequence[str]) -> None:
    for name in names:
        column = batch.cells[name]
        if not pa.types.is_nested(column.type) and present(column.unique(), table):
            raise ValueError(
                f"{table.path}: column {quote(name)} is empty down to row "
                f"{table.head.numbers[-1]:,} but not below. Leave it out with --exclude, or use "
                "it with --columns."
            )
