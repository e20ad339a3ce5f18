"""From a path to the reader of its format."""

from collections.abc import Collection, Generator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from bayesproj.tables import formats
from bayesproj.tables.table import CellBatch, Table, TableOptions, blaming, end_to_end

#: The limit on a table that can't be streamed.
MAX_CELLS_HELD = 50_000_000


def open_tables(
    paths: Sequence[Path], options: TableOptions, expected: Collection[str]
) -> list[Table]:
    """The tables, whose headers are known by the `expected` names where a title is above them."""
    for at, path in enumerate(paths):
        path.stat()  # says that the file is missing, if it is
        if not path.is_file():
            raise ValueError(f"{path} is not a regular file. Name the tables themselves.")
        if any(path.samefile(earlier) for earlier in paths[:at]):
            raise ValueError(f"{path} is given twice, so its rows would count twice.")
    if options.sheet and not any(formats.suffix(path) in formats.WORKBOOK for path in paths):
        raise ValueError(f"--sheet is for workbooks, and {paths[0]} is not one.")
    if options.transpose:
        return [Transposed(_open(path, replace(options, no_header=True), ())) for path in paths]
    return [_open(path, options, expected) for path in paths]


def _open(path: Path, options: TableOptions, expected: Collection[str]) -> Table:
    suffix = formats.suffix(path)
    if suffix in formats.TEXT:
        from bayesproj.tables.delimited import Delimited

        return Delimited(path, options, expected)
    if suffix in formats.PARQUET and not formats.is_gzipped(path):
        from bayesproj.tables.parquet import Parquet

        return Parquet(path, options)
    if suffix in formats.WORKBOOK and not formats.is_gzipped(path):
        from bayesproj.tables.workbook import Workbook

        return Workbook(path, options, expected)
    raise ValueError(f"can't read {path} as a table. Save it as CSV, TSV, Parquet or xlsx.")


class Transposed(Table):
    """A table with one sample to a column, as spectrometers export it. It is held whole."""

    def __init__(self, source: Table) -> None:
        parts, self.separator = [], source.separator
        if source.schema is not None:  # other formats were read with their header as a row
            parts.append(pa.table([[name] for name in source.names], names=source.names))
        for batch in source.read(source.names):
            with blaming(source.path):
                texts = [one.cast(pa.string()) for one in batch.cells]
            parts.append(pa.table(texts, names=source.names))
            if sum(map(len, parts)) * len(source.names) > MAX_CELLS_HELD:
                raise ValueError(
                    f"{source.path} is past the limit for --transpose, {MAX_CELLS_HELD:,} cells."
                )
        header, *samples = pa.concat_tables(parts).columns
        kept = [at for at, sample in enumerate(samples) if sample.null_count < len(sample)]
        if not kept:
            raise ValueError(f"{source.path} has one column, so --transpose finds no sample.")
        super().__init__(source.path, source.options, [name or "" for name in header.to_pylist()])
        order = np.arange(len(kept) * len(header)).reshape(len(kept), -1).T.ravel()
        cells = end_to_end(samples[at] for at in kept).take(order)
        columns = [cells.slice(start, len(kept)) for start in range(0, len(cells), len(kept))]
        self._batch = CellBatch(pa.table(columns, names=self.names), np.array(kept) + 2, 1)

    def read(self, columns: Sequence[str]) -> Generator[CellBatch]:
        yield self._batch
