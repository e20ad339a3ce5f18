"""Parquet. Its columns have types, and keep them."""

import json
from collections.abc import Collection, Generator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from bayesproj.tables.table import BATCH_CELLS, CellBatch, Table, TableOptions, blaming


class Parquet(Table):
    def __init__(self, path: Path, options: TableOptions) -> None:
        with blaming(path), pa.OSFile(bytes(path)) as file:
            schema = pyarrow.parquet.ParquetFile(file).schema_arrow
        super().__init__(path, options, schema.names)
        self.schema, self._stored = schema, dict(zip(self.names, schema.names, strict=True))
        saved = (schema.pandas_metadata or {}).get("index_columns", ())
        self.index = [name for name, stored in self._stored.items() if stored in saved]

    def read(self, columns: Sequence[str]) -> Generator[CellBatch]:
        stored, count = [self._stored[name] for name in columns], 0
        n_rows = max(64, BATCH_CELLS // len(stored))
        buffer_size = 8 * n_rows  # a batch of each column, so a huge row group is not read whole
        with blaming(self.path), pa.OSFile(bytes(self.path)) as file:
            reader = pyarrow.parquet.ParquetFile(file, buffer_size=buffer_size, pre_buffer=False)
            for block in reader.iter_batches(n_rows, columns=stored):
                cells = pa.table([_plain(block[name]) for name in stored], names=list(columns))
                numbers = np.arange(count, count + len(cells)) + 1
                count += len(cells)
                if len(cells):
                    yield CellBatch(cells, numbers, count / reader.metadata.num_rows)


def with_metadata(part: pa.Table, sources: Sequence[Table], added: Collection[str]) -> pa.Table:
    """Columns copied from `sources`, with what those declare of them, so GeoParquet stays so."""
    schema = sources[0].schema
    if schema is None:
        return part
    own = {field.name: field.metadata for field in schema if field.name not in added}
    metadata = dict(schema.metadata or {})
    if pandas := schema.pandas_metadata:
        pandas["columns"] = [one for one in pandas["columns"] if one["name"] not in added]
        metadata[b"pandas"] = json.dumps(pandas)
    if b"geo" in metadata and len(sources) > 1:
        first, *others = map(_geometry, sources)
        if any(other != first for other in others):
            raise ValueError("the inputs differ in CRS or geometry. Take them one at a time.")
        metadata[b"geo"] = json.dumps(first)
    fields = [field.with_metadata(own.get(field.name) or {}) for field in part.schema]
    return pa.Table.from_arrays(part.columns, schema=pa.schema(fields, metadata))


def _geometry(table: Table) -> Any:
    """What GeoParquet declares, less what is true only of this file's rows."""
    geo = json.loads(((table.schema and table.schema.metadata) or {}).get(b"geo", "{}"))
    for column in geo.get("columns", {}).values():
        column.pop("bbox", None)
        column["geometry_types"] = []
    return geo


def _plain(cells: pa.Array) -> pa.Array:
    """Categories as their values, and every kind of text as one."""
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    return cells.cast(pa.string()) if cells.type in (pa.large_string(), pa.string_view()) else cells
