"""What the first batch of a table shows of each column, before any label is looked at."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from bayesproj.runtime.arrays import Floats
from bayesproj.statistics.levels import FEW_LEVELS, code_of, is_category
from bayesproj.statistics.numerals import MISSING
from bayesproj.tables.numbers import NumberReader, is_numeric
from bayesproj.tables.table import Table, is_text

_SAMPLED_CELLS = 100_000


class ColumnProfile:
    """One column of a table's first batch.

    Attributes
    ----------
    cells : the whole column
    texts : those of the `sampled` cells that are not missing, as text
    is_category : whether it holds levels rather than numbers
    values : its finite numbers, once `read_values` has been called
    """

    def __init__(self, table: Table, name: str, sampled: pa.Array) -> None:
        self.table, self.name, self.cells = table, name, table.head.cells[name]
        self.texts = present(self.cells.take(sampled), table)
        if 2 * len(self.texts) <= len(sampled) and not pa.types.is_nested(self.cells.type):
            self.texts = present(self.cells.drop_null()[:_SAMPLED_CELLS], table)
        self.values: Floats = np.empty(0)
        self.is_category = False
        if is_text(self.cells.type):
            # Among few values a rare word decides, so then every cell is counted.
            counts = Counter(self.texts)
            self.is_category = is_category(self.counts if len(counts) <= FEW_LEVELS else counts)

    @cached_property
    def words(self) -> str:
        return words_of(self.name)

    @cached_property
    def is_whole(self) -> bool:
        """Whether it has numbers, and all of them are whole."""
        return bool(len(self.values) and (self.values == np.floor(self.values)).all())

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each distinct cell occurs, missing ones aside."""
        cells, counts = self.cells.value_counts().flatten()
        pairs = zip(map(str, cells.to_pylist()), counts.to_pylist(), strict=True)
        return Counter({text: n for text, n in pairs if not _is_missing(text.strip(), self.table)})


def words_of(name: str) -> str:
    """A name as lower-case words with spaces between: `plotID_2` gives `plot id 2`."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def profile_columns(table: Table, names: Sequence[str]) -> list[ColumnProfile]:
    size = min(200, max(16, _SAMPLED_CELLS // max(len(names), 1)))
    sampled = pa.array(np.unique(np.linspace(0, len(table.head) - 1, size, dtype=int)))
    return [ColumnProfile(table, name, sampled) for name in names]


def read_values(table: Table, profiles: Sequence[ColumnProfile]) -> None:
    """Fill in the `values` of those columns that hold numbers."""
    numeric = [
        column
        for column in profiles
        if is_numeric(column.cells.type) or (is_text(column.cells.type) and not column.is_category)
    ]
    X = NumberReader(table, fitted=True).matrix(table.head, [column.name for column in numeric])
    for column, values in zip(numeric, X.T, strict=True):
        column.values = values[np.isfinite(values)]


def present(cells: pa.Array | pa.ChunkedArray, table: Table) -> list[str]:
    """The cells that are not missing, as text."""
    texts = (str(cell).strip() for cell in cells.drop_null().to_pylist())
    return [text for text in texts if not _is_missing(text, table)]


def _is_missing(text: str, table: Table) -> bool:
    nodata = table.dialect.nodata
    return text.lower() in MISSING or bool(nodata and code_of(text) in nodata)
