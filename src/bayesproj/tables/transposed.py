"""A table with one sample to a column, as spectrometers export it. It is held whole."""

from collections.abc import Generator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from bayesproj.tables.cells import end_to_end
from bayesproj.tables.table import MAX_CELLS_HELD, CellBatch, Table, blaming, is_text


class Transposed(Table):
    """The first column of `source` becomes the header, and each other column a row."""

    def __init__(self, source: Table) -> None:
        parts, self.separator = [], source.separator
        if source.schema is not None:  # other formats were read with their header as a row
            parts.append(pa.table([[name] for name in source.names], names=source.names))
        for batch in source.read(source.names):
            with blaming(source.path):
                texts = [one if is_text(one.type) else one.cast(pa.string()) for one in batch.cells]
            parts.append(pa.table(texts, names=source.names))
            if sum(map(len, parts)) * len(source.names) > MAX_CELLS_HELD:
                raise ValueError(
                    f"{source.path} is past the limit for --transpose, {MAX_CELLS_HELD:,} cells."
                )
        header, *samples = pa.concat_tables(parts).columns
        kept = [at for at, sample in enumerate(samples) if sample.null_count < len(sample)]
        if not kept:
            raise ValueError(f"{source.path} has one column, so --transpose finds no sample.")
        super().__init__(source.path, source.dialect, [name or "" for name in header.to_pylist()])
        order = np.arange(len(kept) * len(header)).reshape(len(kept), -1).T.ravel()
        cells = end_to_end(samples[at] for at in kept).take(order)
        columns = [cells.slice(start, len(kept)) for start in range(0, len(cells), len(kept))]
        self._batch = CellBatch(pa.table(columns, names=self.names), np.array(kept) + 2, 1)

    def read(
        self, columns: Sequence[str], plain: Mapping[str, str] | None = None
    ) -> Generator[CellBatch]:
        yield self._batch
