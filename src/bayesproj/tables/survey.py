"""Which of a table's columns are features, which are categories, and which groups the rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from bayesproj.runtime.quoting import listing
from bayesproj.statistics.levels import MISSING, is_category
from bayesproj.statistics.rows import Rows
from bayesproj.tables.association import associations
from bayesproj.tables.bookkeeping import EMPTY, IDENTIFIER, Column, is_day_sized, judge
from bayesproj.tables.numbers import NumberReader
from bayesproj.tables.table import UNNAMED, Table, is_text

_SAMPLED_CELLS = 100_000
_MOST_REASONS = 12


@dataclass(frozen=True)
class Survey:
    """What the rules make of some columns. `reasons` says why each is left out, if it is."""

    columns: tuple[Column, ...]
    reasons: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, names: Sequence[str], numbers: bool = True) -> "Survey":
        """Judge by the table's first batch. Reading its `numbers` refuses any bad one."""
        size = min(500, max(16, _SAMPLED_CELLS // max(len(names), 1)))
        spread = pa.array(np.unique(np.linspace(0, len(table.head) - 1, size, dtype=int)))
        columns = [_column(table, name, spread) for name in names]
        reasons = judge(columns, "cells")
        if not numbers:
            return cls(tuple(columns), reasons)
        numeric = [one for one in columns if one.name not in reasons and not one.category]
        values = NumberReader(table).matrix(table.head, [column.name for column in numeric])
        finite = np.isfinite(values)
        whole = ~(finite & (values != np.floor(values))).any(axis=0)
        alone = bool(is_day_sized(values).sum() <= 2)
        for at, column in enumerate(numeric):
            column.values = values[:, at][finite[:, at]]
            column.whole, column.alone = bool(whole[at]), alone
        return cls(tuple(columns), reasons | judge(numeric, "numbers"))

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if column.name not in self.reasons)

    @property
    def categories(self) -> set[str]:
        return {column.name for column in self.columns if column.category}

    @property
    def identifiers(self) -> tuple[str, ...]:
        """Those that repeat, and so may group the rows."""
        named = [one for one in self.columns if self.reasons.get(one.name) == IDENTIFIER]
        cells = {one.name: one.table.head.cells[one.name].drop_null() for one in named}
        return tuple(name for name, own in cells.items() if len(own.unique()) < len(own))

    @property
    def left_out(self) -> str:
        by_reason: dict[str, list[str]] = {}
        for name in (column.name for column in self.columns):
            reason = self.reasons.get(name)
            if reason and not (reason == EMPTY and name.startswith(UNNAMED)):
                by_reason.setdefault(reason, []).append(name)
        parts = [f"{listing(names)} ({reason})" for reason, names in by_reason.items()]
        return "; ".join(parts[:_MOST_REASONS] + ["and more"] * (len(parts) > _MOST_REASONS))

    def only_identifiers(self) -> "Survey":
        names = self.identifiers
        columns = tuple(column for column in self.columns if column.name in names)
        return Survey(columns, dict.fromkeys(names, IDENTIFIER))

    def with_labels(self, rows: Rows) -> tuple["Survey", str | None]:
        """Judge also by labelled rows of some of the columns, and find the one that groups them.

        That is an identifier, or failing that a column with one value to each set of rows. Of
        several it is one within the classes, and then the coarsest.
        """
        found = {(rows.names or ())[at]: one for at, one in associations(rows).items()}
        columns = [replace(one, association=found.get(one.name)) for one in self.columns]
        reasons = judge(columns, "labels") | self.reasons
        groupings = [
            (reasons.get(name) != IDENTIFIER, not one.pure, one.n_groups, name)
            for name, one in found.items()
            if one.n_groups and (one.describes_sets or reasons.get(name) == IDENTIFIER)
        ]
        return Survey(self.columns, reasons), min(groupings)[-1] if groupings else None


def present(cells: pa.Array | pa.ChunkedArray) -> list[str]:
    """The cells that hold something, as text."""
    texts = (str(cell).strip() for cell in cells.drop_null().to_pylist())
    return [text for text in texts if text.lower() not in MISSING]


def _column(table: Table, name: str, spread: pa.Array) -> Column:
    whole = table.head.cells[name]
    cells = present(whole.take(spread))
    if 2 * len(cells) <= len(spread) and not pa.types.is_nested(whole.type):
        cells = present(whole.drop_null()[:_SAMPLED_CELLS])
    category = is_text(whole.type) and is_category(Counter(cells))
    return Column(table, name, whole.type, cells, category)
