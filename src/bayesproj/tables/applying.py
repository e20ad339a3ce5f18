"""A model applied to tables, row for row: its labels or its axes beside the other columns."""

from collections.abc import Callable, Generator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats, take_rows
from bayesproj.runtime.quoting import listing
from bayesproj.tables import formats
from bayesproj.tables.cells import as_cells
from bayesproj.tables.columns import Roles, expected_names, match_by_name, match_features
from bayesproj.tables.gaps import Gaps
from bayesproj.tables.numbers import NumberReader
from bayesproj.tables.opening import open_tables
from bayesproj.tables.pipeline import Progress, ahead
from bayesproj.tables.strays import Strays
from bayesproj.tables.survey import (
    CONFIDENCE,
    PREDICTED,
    PREVIOUS,
    PROBABILITY,
    check_not_totals,
    earlier_results,
)
from bayesproj.tables.table import Dialect, is_text
from bayesproj.tables.writing import check_format, write_table


class Application:
    """One pass of a model over some tables. The counts and notes are complete once it has run."""

    def __init__(
        self, paths: Sequence[Path], dialect: Dialect, roles: Roles, model: FittedModel
    ) -> None:
        self.tables = open_tables(paths, dialect, expected_names(model))
        self.choices = [match_features(table, roles, model) for table in self.tables]
        self.model = model.narrowed()
        self._trained_on = model.features.names or self.choices[0].features
        self.gaps = Gaps()
        self._strays = Strays(self.model.features, self.choices[0].features)
        self.count = 0
        self.class_rows = np.zeros(len(model.classes_), np.int64)
        self.notes = list(self.choices[0].notes)

    def predict(
        self, output: Path, progress: Progress, probabilities: bool, confidence: bool
    ) -> None:
        model, labels = self.model, self.model.classes_.tolist()
        cells = pa.array(labels)
        names = [PREDICTED] + [CONFIDENCE] * confidence
        names += [f"{PROBABILITY}{label}" for label in labels if probabilities]

        def classify(X: Floats) -> list[pa.Array]:
            extras: list[Floats] = []
            if probabilities or confidence:
                shares = model.predict_proba(X)
                codes = shares.argmax(axis=1)
                extras += [shares.max(axis=1)] if confidence else []
                extras += list(shares.T) if probabilities else []
            else:
                codes = model.predict_codes(X)
            self.class_rows += np.bincount(codes, minlength=len(labels))
            return [cells.take(codes), *map(pa.array, extras)]

        own = self.tables[0].names
        self._write(output, list(own), names, classify, progress, earlier_results(own))

    def transform(self, output: Path, progress: Progress) -> None:
        first = self.tables[0]
        replaced = set(map(first.find, self._trained_on))
        self._write(
            output,
            [name for name in first.names if name not in replaced],
            [f"axis{number + 1}" for number in range(self.model.n_components_)],
            lambda X: list(map(pa.array, self.model.transform(X).T)),
            progress,
            set(),
        )

    def _write(
        self,
        output: Path,
        kept: list[str],
        added: list[str],
        compute: Callable[[Floats], list[pa.Array]],
        progress: Progress,
        stale: set[str],
    ) -> None:
        check_format(output)
        names = self._made_room(kept, stale | set(added)) + added
        typed = formats.suffix(output) in formats.PARQUET

        def parts() -> Generator[pa.Table]:
            for done, columns in ahead(self._columns(kept, compute, typed)):
                yield pa.table(columns, names=names)
                progress(done, len(self.tables))

        paths = [table.path for table in self.tables]
        write_table(output, parts(), set(self.choices[0].features) - set(added), paths)
        self.notes += self._strays.notes
        if empty_rows := sum(table.empty_rows for table in self.tables):
            self.notes.append(f"Wholly empty rows are not copied; there were {empty_rows:,}.")

    def _columns(
        self, kept: list[str], compute: Callable[[Floats], list[pa.Array]], typed: bool
    ) -> Generator[tuple[float, list[pa.Array]]]:
        first = self.tables[0]
        for number, (table, choice) in enumerate(zip(self.tables, self.choices, strict=True)):
            match_by_name(first, table.names, f"{table.path} has")
            own = match_by_name(table, kept, f"{first.path} has")
            numbers, before = NumberReader(table), self.count
            place = {name: at for at, name in enumerate(choice.features)}
            for batch in ahead(table.read(list(dict.fromkeys([*own, *place])), place)):
                X = numbers.matrix(batch, choice.features)
                check_not_totals(table, batch, X)
                columns = [batch.cells[name] for name in own]
                if typed or numbers.decimal == "," or table.dialect.decimal:
                    columns = [
                        as_cells(X[:, place[name]]) if name in place and is_text(old.type) else old
                        for name, old in zip(own, columns, strict=True)
                    ]
                self.count += len(batch)
                yield number + batch.done, columns + self._results(X, choice.features, compute)
            if self.count == before:
                raise ValueError(f"{table.path} has a header but no rows.")

    def _results(
        self, X: Floats, features: Sequence[str], compute: Callable[[Floats], list[pa.Array]]
    ) -> list[pa.Array]:
        """The computed columns, empty in rows that lack a feature."""
        complete = self.gaps.complete(X, features, np.ones(len(X), bool))
        usable = X if complete.all() else take_rows(X, np.flatnonzero(complete))
        self._strays.add(usable)
        if usable is X:
            return compute(X)
        places = pa.array(complete.cumsum() - 1, mask=~complete)
        return [column.take(places) for column in compute(usable)]

    def _made_room(self, names: list[str], displaced: set[str]) -> list[str]:
        """The input's names, changed where they would pass for, or clash with, the new columns."""
        moved = [name for name in names if name in displaced]
        if not moved:
            return names
        prefix, staying = PREVIOUS, set(names) - displaced
        while any(prefix + name in staying for name in moved):
            prefix += PREVIOUS
        self.notes.append(f"The input's {listing(moved)} can be found under the prefix {prefix!r}.")
        return [prefix + name if name in displaced else name for name in names]
