"""Tables as a stream of labelled rows, with a count of all that is left out."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats, Indices, Mask, take_rows
from bayesproj.runtime.limits import check_class_count
from bayesproj.runtime.quoting import listing, quote
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.statistics.labels import match
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.tables import columns
from bayesproj.tables.classes import check_classes, read_categories
from bayesproj.tables.columns import Choice, Roles
from bayesproj.tables.gaps import Gaps
from bayesproj.tables.numbers import NumberReader
from bayesproj.tables.opening import open_tables
from bayesproj.tables.pipeline import Progress, ahead
from bayesproj.tables.survey import check_not_totals, present
from bayesproj.tables.table import Batch, Dialect, Table, blaming

_ROWS_TO_TELL = 3  # with fewer to a class, a feature may well be constant in each by chance


class LabelledRows:
    """One pass over the labelled rows of some tables, optionally matched to a model.

    `losses` is complete once `batches` has run out.
    """

    def __init__(
        self, paths: Sequence[Path], dialect: Dialect, roles: Roles, model: FittedModel | None
    ) -> None:
        expected = [name for name in (roles.label, roles.group, roles.weight) if name]
        expected += columns.expected_names(model) if model else ()
        self.tables, self.roles = open_tables(paths, dialect, expected), roles
        first = self.tables[0]
        if roles.label is None:
            raise ValueError(f"name the column of classes with --label: {listing(first.names)}.")
        if model is None:
            choice = columns.choose_features(first, roles)
            columns.check_named(first, choice)
            self.choices = [choice] + [
                columns.match_table(table, roles, first, choice) for table in self.tables[1:]
            ]
            self.names: tuple[str, ...] | None = choice.features
        else:
            self.choices = [columns.match_features(table, roles, model) for table in self.tables]
            self.names = model.narrowed().features.names
        self._model = model
        self._gaps = Gaps()
        self._unlabelled = 0
        self._kept: Counter[Any] = Counter()
        self._skipped: Counter[Any] = Counter()
        self._groups: dict[Any, set[str]] = {}

    @property
    def losses(self) -> tuple[Skipped, ...]:
        unlabelled = (Skipped(self._unlabelled, "row", "no label"),) if self._unlabelled else ()
        return unlabelled + self._gaps.losses

    @property
    def notes(self) -> tuple[str, ...]:
        return self.choices[0].notes

    def dataset(self, seed: int, progress: Progress) -> Dataset:
        summary = Summary.of_batches(self.batches(progress), seed)
        if not summary.class_rows.any():
            raise ValueError(f"--weight: every weight in {quote(self.roles.weight)} is 0.")
        return Dataset(
            summary,
            wavelengths=(self.names and columns.wavelengths_of(self.names)) or None,
            grouping=self.roles.group,
            group_counts={label: len(groups) for label, groups in self._groups.items()},
            losses=self.losses,
            notes=self.notes + (() if self._model else _giveaway_notes(summary.sample)),
        )

    def batches(self, progress: Progress) -> Iterator[Rows]:
        for number, (table, choice) in enumerate(zip(self.tables, self.choices, strict=True)):
            for rows, done in ahead(self._read(table, choice)):
                yield rows
                progress(number + done, len(self.tables))
        if not self._kept:
            causes = " and ".join(loss.cause for loss in self.losses) or "no cells"
            raise ValueError(f"{self.tables[0].path} has no usable row: all have {causes}.")
        if self._model is None:
            check_classes(self._kept, self.roles.label or "")
            for label in self._skipped.keys() - self._kept.keys():
                raise ValueError(
                    f"class {quote(label)} has no rows left: all {self._skipped[label]:,} have "
                    f"{self._gaps.cause}. Fill them in, delete them, or --exclude the column."
                )

    def _read(self, table: Table, choice: Choice) -> Generator[tuple[Rows, float]]:
        special, numbers = self.roles.special(table), NumberReader(table)
        measured = [*choice.features, *([special["weight"]] if "weight" in special else [])]
        wanted = list(dict.fromkeys([*measured, *special.values(), *choice.empty]))
        for batch in ahead(table.read(wanted, measured)):
            _check_still_empty(table, batch, choice.empty)
            values = numbers.matrix(batch, measured)
            if "weight" in special and (negative := np.flatnonzero(values[:, -1] < 0)).size:
                raise ValueError(
                    f"{table.path}, row {batch.numbers[negative[0]]}: the weight "
                    f"{values[negative[0], -1]:g} is negative. Weights count rows, from 0 up."
                )
            check_not_totals(table, batch, values[:, : len(choice.features)])
            with blaming(table.path):
                rows = self._rows(batch, values, measured, special)
            if rows is not None:
                yield rows, batch.done

    def _rows(
        self, batch: Batch, values: Floats, measured: list[str], special: dict[str, str]
    ) -> Rows | None:
        labels, codes = read_categories(batch.cells[special["label"]])
        check_class_count(len(labels) - 1)
        if self._model:
            matched = iter(match([one for one in labels if one is not None], self._model.classes_))
            labels = [None if label is None else next(matched) for label in labels]
        labelled = _filled(labels)[codes]
        self._unlabelled += len(batch) - int(labelled.sum())
        kept = self._gaps.complete(values, measured, among=labelled)
        groups = None
        if "group" in special:
            names, places = read_categories(batch.cells[special["group"]])
            kept = self._gaps.require(_filled(names)[places], special["group"], among=kept)
            groups = np.array(list(map(str, names)), object)[places[kept]]
        self._skipped.update(_tally(labels, codes[labelled & ~kept]))
        if not kept.all():
            values, codes = take_rows(values, np.flatnonzero(kept)), codes[kept]
        if not len(codes):
            return None
        counts = _tally(labels, codes)
        self._kept.update(counts)
        place = {label: at for at, label in enumerate(sorted(counts))}
        codes = np.array([place.get(label, 0) for label in labels])[codes]
        X, weights = (values[:, :-1], values[:, -1]) if "weight" in special else (values, None)
        if groups is not None:
            for label, at in place.items():
                self._groups.setdefault(label, set()).update(groups[codes == at])
        return Rows(X, np.array(list(place)), codes, weights, groups, self.names)


def _giveaway_notes(sample: Rows) -> tuple[str, ...]:
    """A note on features that have one value for each class, as a code for the label does."""
    _, first, codes = np.unique(sample.codes, return_index=True, return_inverse=True)
    if not 1 < len(first) <= len(codes) / _ROWS_TO_TELL:
        return ()
    values = sample.X[first]
    distinct = np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0) == 0, axis=0) == 0
    names = [
        name
        for at, name in enumerate(sample.names or ())
        if distinct[at] and (sample.X[:, at] == values[codes, at]).all()
    ]
    remedy = "If that is the label in another form, the scores mean nothing: --exclude it."
    return (f"Each class has one value of its own in {listing(names)}. {remedy}",) if names else ()


def _filled(categories: list[Any]) -> Mask:
    return np.array([category is not None for category in categories])


def _tally(labels: list[Any], codes: Indices) -> Counter[Any]:
    """Rows by label. Several spellings may have become the same label."""
    counts: Counter[Any] = Counter()
    for label, count in zip(labels, np.bincount(codes).tolist(), strict=False):
        counts[label] += count
    return +counts


def _check_still_empty(table: Table, batch: Batch, names: Sequence[str]) -> None:
    for name in names:
        column = batch.cells[name]
        if not pa.types.is_nested(column.type) and present(column.unique()):
            raise ValueError(
                f"{table.path}: column {quote(name)} is empty down to row "
                f"{table.head.numbers[-1]:,} but not below. Leave it out with --exclude, or use "
                "it, on the rows that have it, with --columns."
            )
