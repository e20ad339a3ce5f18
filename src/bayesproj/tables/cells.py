"""Moving cells between Arrow and NumPy, and looking at their bytes in bulk."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from bayesproj.runtime.arrays import Floats


def end_to_end(columns: Iterable[pa.ChunkedArray]) -> pa.Array:
    """Columns of one type as a single array, so that one call serves thousands of them."""
    return pa.concat_arrays([chunk for column in columns for chunk in column.chunks])


def text_bytes(texts: pa.StringArray) -> bytes:
    """The UTF-8 of all cells, end to end."""
    _, offsets, data = texts.buffers()
    if data is None or not len(texts):
        return b""
    bounds = np.frombuffer(offsets, np.int32)
    return bytes(memoryview(data)[bounds[texts.offset] : bounds[texts.offset + len(texts)]])


def as_floats(cells: pa.Array | pa.ChunkedArray) -> Floats:
    """Numbers, or text that is plainly numbers, with NaN for null. Raises `ArrowInvalid`."""
    return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def copy_floats(cells: pa.ChunkedArray, out: Floats) -> None:
    """As `as_floats`, but with one copy fewer."""
    chunks = cells.cast(pa.float64(), safe=False).chunks
    np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in chunks], out=out)


def as_cells(values: Floats) -> pa.Array:
    """Numbers, with null for NaN."""
    missing = np.isnan(values)
    return pa.array(values, mask=missing if missing.any() else None)
