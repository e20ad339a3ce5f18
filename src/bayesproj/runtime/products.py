"""Products of a small matrix and many points, arranged as BLAS and NumPy do them fastest."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bayesproj.runtime.arrays import Array
from bayesproj.runtime.threads import blas_architectures

#: Up to this many multiplications, OpenBLAS works in place rather than packing its operands, but
#: only on processors with AVX-512.
_SMALL, _WITH_SMALL_KERNELS = 1_000_000, frozenset(["SkylakeX", "Cooperlake", "SapphireRapids"])
_NARROWEST = 32
#: A stack whose columns are a multiple of this usually leaves no remainder.
WIDEST = 864


def times_columns(matrix: Array, columns: Array) -> Array:
    """`matrix @ columns` as a stack of small products, where that is about twice as fast."""
    if not isinstance(columns, np.ndarray):
        return matrix @ columns
    (n_terms, count), n_out = columns.shape, len(matrix)
    run = min(_SMALL // matrix.size // _NARROWEST * _NARROWEST, WIDEST)
    if not (0 < run < count and _WITH_SMALL_KERNELS & blas_architectures()):
        return matrix @ columns
    by_point, whole = columns.strides[0] < columns.strides[1], count - count % run
    if by_point and n_terms <= 2 * n_out:  # transposing the result would cost more than is saved
        return matrix @ columns
    result = np.empty((n_out, count), np.result_type(matrix, columns), "F" if by_point else "C")
    runs = columns[:, :whole].reshape(n_terms, -1, run).swapaxes(0, 1)
    out = result[:, :whole].reshape(n_out, -1, run).swapaxes(0, 1)
    if by_point:  # the quick kernels want neither operand transposed
        np.matmul(runs.mT, np.ascontiguousarray(matrix.T), out=out.mT)
    else:
        np.matmul(matrix, runs, out=out)
    if whole < count:
        result[:, whole:] = matrix @ columns[:, whole:]
    return result


@contextmanager
def unbuffered() -> Iterator[None]:
    """Keep NumPy from copying rows shorter than its buffer in order to broadcast them."""
    with np.errstate():  # restores the buffer's size, which belongs to this thread
        np.setbufsize(256)
        yield
