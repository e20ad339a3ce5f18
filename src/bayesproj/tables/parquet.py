"""Parquet. Its columns have types, and keep them."""

from collections.abc import Collection, Generator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from bayesproj.tables.table import BATCH_CELLS, Batch, Dialect, Table, blaming

_BUFFER_BYTES = 2**26  # shared by the columns, so that a huge row group is not read whole


class Parquet(Table):
    def __init__(self, path: Path, dialect: Dialect) -> None:
        with blaming(path), pa.OSFile(bytes(path)) as file:
            stored = pyarrow.parquet.ParquetFile(file).schema_arrow.names
        super().__init__(path, dialect, stored)
        self._stored = dict(zip(self.names, stored, strict=True))

    def read(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Generator[Batch]:
        stored, count = [self._stored[name] for name in columns], 0
        buffer_size = max(2**12, min(2**20, _BUFFER_BYTES // len(stored)))
        with blaming(self.path), pa.OSFile(bytes(self.path)) as file:
            reader = pyarrow.parquet.ParquetFile(file, buffer_size=buffer_size, pre_buffer=False)
            for block in reader.iter_batches(max(64, BATCH_CELLS // len(stored)), columns=stored):
                cells = pa.table([_plain(block[name]) for name in stored], names=list(columns))
                numbers = np.arange(count, count + len(cells)) + 1
                count += len(cells)
                if len(cells):
                    yield Batch(cells, numbers, count / reader.metadata.num_rows)


def _plain(cells: pa.Array) -> pa.Array:
    """Categories as their values, and every kind of text as one."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_large_string(cells.type) or pa.types.is_string_view(cells.type):
        return cells.cast(pa.string())
    return cells
