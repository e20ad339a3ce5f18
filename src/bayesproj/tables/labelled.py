"""Tables as a stream of labelled rows, with a count of all that is left out."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bayesproj.model.fitted import FittedModel
from bayesproj.model.unlike import check_alike
from bayesproj.runtime.arrays import Floats, Indices, Labels, Mask
from bayesproj.runtime.limits import check_class_count
from bayesproj.runtime.quoting import listing, quote
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.statistics.labels import match
from bayesproj.statistics.levels import level_named
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.tables import columns
from bayesproj.tables.blemishes import Blemishes
from bayesproj.tables.classes import check_classes, read_categories, read_groups
from bayesproj.tables.columns import Choice, Roles
from bayesproj.tables.features import FeatureReader, Features, sample_of
from bayesproj.tables.names import wavelengths_of
from bayesproj.tables.opening import open_tables
from bayesproj.tables.pipeline import Progress, ahead
from bayesproj.tables.survey import Survey, present
from bayesproj.tables.table import Batch, Dialect, Table, blaming


class LabelledRows:
    """One pass over the labelled rows of some tables, optionally matched to a model.

    `losses` and `surprises` are complete once `batches` has run out.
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
        self._model = model and model.narrowed()
        self._kept: Counter[Any] = Counter()
        self._skipped: dict[str, Counter[Any]] = {}
        self._groups: dict[Any, set[str]] = {}
        if model is None:
            self._survey, self.choices = columns.choose_features(self.tables, roles)
        else:
            self.choices = [columns.match_features(table, roles, model) for table in self.tables]
        self.notes = self.choices[0].notes
        self._readers = [
            FeatureReader(table, choice.columns, choice.categories, roles.nodata or ())
            for table, choice in zip(self.tables, self.choices, strict=True)
        ]
        self._blemishes = self._model and Blemishes(self._model.columns, self.choices[0].features)
        if model is not None and roles.finds_group and (group := self._group_of_head()):
            self.roles = replace(roles, group=group)
            self.notes += (_grouped_note(group),)

    @property
    def losses(self) -> tuple[Skipped, ...]:
        causes = self._skipped.items()
        return tuple(Skipped(counts.total(), "row", cause) for cause, counts in causes if counts)

    @property
    def surprises(self) -> tuple[str, ...]:
        """Notes on the wild values and unknown levels that the model has met so far."""
        return tuple(self._blemishes.surprises) if self._blemishes else ()

    def check_alike(self, insist: bool) -> list[str]:
        """Refuse rows that are mostly unlike the model's training data, or return notes on them."""
        assert self._model is not None
        names = self.choices[0].features
        return check_alike(self._model, sample_of(self._readers), names=names, insist=insist)

    def dataset(self, seed: int, progress: Progress) -> Dataset:
        summary = Summary.of_batches(self.batches(progress), seed)
        if not summary.class_rows.any():
            raise ValueError(f"--weight: every weight in {quote(self.roles.weight)} is 0.")
        if self._model is None:
            summary = self._without_bookkeeping(summary)
        names = summary.sample.names
        return Dataset(
            summary,
            wavelengths=wavelengths_of(names) if names else None,
            grouping=self.roles.group,
            group_counts={label: len(groups) for label, groups in self._groups.items()},
            losses=self.losses,
            notes=self.notes,
        )

    def batches(self, progress: Progress) -> Iterator[Rows]:
        for number, (reader, choice) in enumerate(zip(self._readers, self.choices, strict=True)):
            for rows, done in ahead(self._read(reader, choice)):
                self._count_groups(rows)
                yield rows
                progress(number + done, len(self.tables))
        if not self._kept:
            causes = " and ".join(loss.cause for loss in self.losses) or "no cells"
            raise ValueError(f"{self.tables[0].path} has no usable row: all have {causes}.")
        if self._model is None:
            check_classes(self._kept, self.roles.label or "")
            for cause, counts in self._skipped.items():
                for label in counts.keys() - self._kept.keys() - {None}:
                    raise ValueError(
                        f"class {quote(label)} has no rows left: {counts[label]:,} have {cause}. "
                        "Fill them in, or delete them."
                    )

    def _without_bookkeeping(self, summary: Summary) -> Summary:
        """Apply the rules that need labels to the sample, which is drawn from all of the input."""
        sample, names = summary.sample, self.choices[0].columns
        survey, group = self._survey.with_labels(sample)
        features = self.choices[0].features if self.roles.columns else survey.features
        features = columns.require_some(self.tables[0], features, survey)
        if survey.left_out and not self.roles.columns:
            self.notes += (f"Not used as features: {survey.left_out}. --columns overrides this.",)
        if group and self.roles.finds_group and not (self.roles.columns and group in features):
            sample = replace(sample, groups=_level_names(sample, names.index(group)))
            self.roles = replace(self.roles, group=group)
            self.notes += (_grouped_note(group),)
            self._count_groups(sample)
        kept = np.flatnonzero(np.isin(names, features))
        return replace(summary, sample=sample).with_columns(kept)

    def _group_of_head(self) -> str | None:
        """The identifier that groups the first batch, among the columns that the model leaves."""
        table, used = self.tables[0], {*self.choices[0].features}
        used.update(self.roles.special(table).values())
        others = [name for name in table.names if all(one.find(name) for one in self.tables)]
        survey = Survey.of(table, [name for name in others if name not in used], numbers=False)
        if not (names := survey.identifiers):
            return None
        X, levels = FeatureReader(table, names, range(len(names)), ()).read(table.head)
        labels, codes = read_categories(table.head.cells[self.roles.special(table)["label"]])
        rows = Rows(X, np.array(labels, object), codes, names=names, levels=levels)
        return survey.with_labels(rows)[1]

    def _read(self, reader: FeatureReader, choice: Choice) -> Generator[tuple[Rows, float]]:
        table, special = reader.table, self.roles.special(reader.table)
        for batch, features in reader.batches([*special.values(), *choice.empty], as_written=False):
            _check_still_empty(table, batch, choice.empty)
            if self._blemishes:
                self._blemishes.add(batch, features)
            weights = None
            if "weight" in special:
                weights = reader.numbers.matrix(batch, [special["weight"]])[:, 0]
                for at in np.flatnonzero(weights < 0):
                    raise ValueError(
                        f"{table.path}, row {batch.numbers[at]}: the weight {weights[at]:g} is "
                        "negative. Weights count rows, from 0 up."
                    )
            with blaming(table.path):
                rows = self._rows(batch, features, weights, special)
            if rows is not None:
                yield rows, batch.done

    def _rows(
        self, batch: Batch, features: Features, weights: Floats | None, special: dict[str, str]
    ) -> Rows | None:
        labels, codes = read_categories(batch.cells[special["label"]])
        check_class_count(len(labels) - 1)
        if self._model:
            matched = iter(match([one for one in labels if one is not None], self._model.classes_))
            labels = [None if label is None else next(matched) for label in labels]
        unusable = {
            "no label": np.array([label is None for label in labels])[codes],
            "no weight": weights is not None and ~np.isfinite(weights),
            "too many missing values": self._lacking(features.X),
        }
        kept = np.ones(len(batch), bool)
        for cause, mask in unusable.items():
            self._skipped.setdefault(cause, Counter()).update(_tally(labels, codes[kept & mask]))
            kept &= np.logical_not(mask)
        if not (counts := _tally(labels, codes[kept])):
            return None
        self._kept.update(counts)
        place = {label: at for at, label in enumerate(sorted(counts))}
        rows = Rows(
            features.X,
            np.array(list(place)),
            np.array([place.get(label, 0) for label in labels])[codes],
            weights,
            read_groups(batch.cells[special["group"]]) if "group" in special else None,
            self._model.features.names if self._model else self.choices[0].columns,
            features.levels,
            self.roles.nodata,
            batch.numbers,
        )
        return rows if kept.all() else rows.take(np.flatnonzero(kept))

    def _lacking(self, X: Floats) -> Mask:
        """The rows that a model would not label; or, for a fit, those with no feature at all."""
        if self._model:
            return self._model.columns.lacking(np.isnan(X))
        lacking = np.isnan(X[:, 0])
        lacking[lacking] = np.isnan(X[lacking, : len(self.choices[0].features)]).all(axis=1)
        return lacking

    def _count_groups(self, rows: Rows) -> None:
        if rows.groups is not None:
            for code, label in enumerate(rows.labels.tolist()):
                self._groups.setdefault(label, set()).update(rows.groups[rows.codes == code])


def _grouped_note(name: str) -> str:
    return f"Rows with the same {quote(name)} are held out together. --group none declines this."


def _level_names(rows: Rows, column: int) -> Labels:
    codes, places = np.unique(rows.X[:, column], return_inverse=True)
    known = rows.levels.get(column, {})
    names = [level_named(code, known) for code in codes.tolist()]
    return np.array(names, object)[places]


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
                "it with --columns."
            )
