"""Tables as a stream of labelled rows, with a count of all that is left out."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.limits import check_class_count
from bayesproj.runtime.wording import listing, quote
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.statistics.labels import match
from bayesproj.statistics.levels import level_named
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.tables.association import examine
from bayesproj.tables.classes import check_classes, read_categories, read_groups
from bayesproj.tables.columns import describe_left_out, require_features, wavelengths_of
from bayesproj.tables.features import FeatureBatch, FeatureReader
from bayesproj.tables.table import Progress, ahead, blaming

#: The rows of each label, by the cause for which they were skipped; under None, those kept.
_RowCounts = defaultdict[str | None, Counter[Any]]


class LabelledRows:
    """The labelled rows of some tables, for a fit or for scoring the reader's model.

    `skipped` and `notes` are complete once `dataset` has returned or `batches` has run out.
    """

    def __init__(self, reader: FeatureReader) -> None:
        self._reader, self._model, self._table = reader, reader.model, reader.tables[0]
        if "label" not in reader.special and not self._table.options.one_class:
            header = listing(self._table.names)
            raise ValueError(f"name the column of classes with --label: {header}.")
        self.notes: list[str] = []
        self._counts: _RowCounts = defaultdict(Counter)
        self._group_names: defaultdict[Any, set[str]] = defaultdict(set)
        # `_examine` settles the numbers of the features, and of the column that groups the rows.
        self._features = np.arange(len(reader.features))
        self._group: int | None = None
        self._group_levels: dict[float, str] = {}

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        causes = self._counts.items()
        return tuple(Skipped(n.total(), "row", cause) for cause, n in causes if cause and n)

    def dataset(self, seed: int, progress: Progress) -> Dataset:
        """The rules that need labels judge the sample, which is drawn from all of the input."""
        summary = Summary.of_batches(self._first_pass(progress), seed)
        if not summary.class_rows.any():
            raise ValueError(f"--weight: every weight in {quote(self._table.options.weight)} is 0.")
        self._examine(summary.sample)
        summary = replace(summary, sample=self._grouped(summary.sample))
        self._count_groups(summary.sample)
        summary = summary.rereading(lambda: map(self._grouped, ahead(self._read())))
        summary, found = summary.with_columns(self._features), self._group
        return Dataset(
            summary,
            wavelengths=wavelengths_of(names) if (names := summary.sample.names) else None,
            grouping=self._reader.special.get("group")
            if found is None
            else self._reader.names[found],
            group_counts={label: len(names) for label, names in self._group_names.items()},
            skipped=self.skipped,
            notes=tuple(self.notes),
        )

    def batches(self, progress: Progress) -> Iterator[Rows]:
        """The rows to score the model on. Their groups are sought in the first batch."""
        for number, rows in enumerate(self._first_pass(progress)):
            if number == 0:
                self._examine(rows)
            yield self._grouped(rows).with_columns(self._features)

    def _first_pass(self, progress: Progress) -> Iterator[Rows]:
        for rows in ahead(self._read(self._counts, progress)):
            self._count_groups(rows)
            yield rows
        self.notes += self._reader.notes
        if not (kept := self._counts[None]):
            causes = " and ".join(one.cause for one in self.skipped)
            raise ValueError(f"{self._table.path} has no usable row: all have {causes}.")
        if self._model is None:
            check_classes(kept, self._reader.special.get("label", ""))
            for cause, counts in self._counts.items():
                for label in counts.keys() - kept.keys() - {None}:
                    raise ValueError(
                        f"class {quote(label)} has no rows left: {counts[label]:,} have {cause}. "
                        "Fill them in, or delete them."
                    )

    def _examine(self, rows: Rows) -> None:
        reader, options = self._reader, self._table.options
        judge_features = self._model is None and not options.columns
        reasons, group = examine(rows, list(reader.suspects.values()), judge_features)
        left_out = reader.left_out | {reader.names[at]: why for at, why in reasons.items()}
        self._features = np.delete(self._features, list(reasons))
        require_features(self._table, self._features.tolist(), left_out)
        if described := describe_left_out(left_out):
            self.notes.append(f"Not used as features: {described}. --columns overrides this.")
        if group is not None and options.group is None:
            self._group, self._group_levels = group, dict(rows.levels.get(group, {}))
            name = reader.names[group]
            shared = "stem of " * (reader.suspects.get(name) == "stem") + quote(name)
            self.notes.append(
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
        self, counts: _RowCounts | None = None, progress: Progress | None = None
    ) -> Generator[Rows]:
        for batch in self._reader.batches(list(self._reader.special.values()), progress):
            with blaming(batch.number_reader.table.path):
                rows = self._rows(batch, defaultdict(Counter) if counts is None else counts)
            if rows is not None:
                yield rows

    def _rows(self, batch: FeatureBatch, counts: _RowCounts) -> Rows | None:
        reader, special, cells = self._reader, self._reader.special, batch.raw.cells
        labels: list[Any] = ["genuine"]  # for --one-class, which needs no label column
        codes: Indices = np.zeros(len(cells), np.intp)
        if "label" in special:
            labels, codes = read_categories(cells[special["label"]])
        check_class_count(len(labels) - 1)
        names: tuple[str, ...] | None = reader.names
        if self._model:
            matched = iter(match([one for one in labels if one is not None], self._model.classes_))
            labels = [None if label is None else next(matched) for label in labels]
            names = (own := self._model.features.names) and (*own, *reader.suspects)
        weights = _weights(batch, special["weight"]) if "weight" in special else None
        unusable = {
            "no label": np.array([label is None for label in labels])[codes],
            "no weight": weights is not None and ~np.isfinite(weights),
            "too many missing values": self._lacking(batch.X[:, : len(reader.features)]),
        }
        kept = np.ones(len(codes), bool)
        for cause, mask in unusable.items():
            counts[cause].update(_tally(labels, codes[kept & mask]))
            kept &= np.logical_not(mask)
        if not (class_rows := _tally(labels, codes[kept])):
            return None
        counts[None].update(class_rows)
        place = {label: at for at, label in enumerate(sorted(class_rows))}
        rows = Rows(
            batch.X,
            np.array(list(place)),
            np.array([place.get(label, 0) for label in labels])[codes],
            weights,
            read_groups(cells[special["group"]]) if "group" in special else None,
            names,
            batch.levels,
            self._table.options.nodata,
            batch.raw.numbers,
        )
        return rows if kept.all() else rows.take(np.flatnonzero(kept))

    def _lacking(self, X: Floats) -> Mask:
        """The rows that a model would not label; or, for a fit, those with no feature at all."""
        if self._model:
            return self._model.lacking(X)
        lacking = np.isnan(X[:, 0])
        lacking[lacking] = np.isnan(X[lacking]).all(axis=1)
        return lacking


def _weights(batch: FeatureBatch, name: str) -> Floats:
    weights = batch.number_reader.matrix(batch.raw, [name])[:, 0]
    for at in np.flatnonzero(weights < 0):
        raise ValueError(
            f"{batch.number_reader.table.path}, row {batch.raw.numbers[at]}: the weight "
            f"{weights[at]:g} is negative. Weights count rows, from 0 up."
        )
    return weights


def _tally(labels: list[Any], codes: Indices) -> Counter[Any]:
    """Rows by label. Several spellings may have become the same label."""
    counts: Counter[Any] = Counter()
    for label, count in zip(labels, np.bincount(codes).tolist(), strict=False):
        counts[label] += count
    return +counts
