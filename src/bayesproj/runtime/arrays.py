"""Array types, blocks of rows, and the array API that NumPy, CuPy and PyTorch share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = NDArray[Any]
#: An array of any library that follows the array API standard, on any device.
Array: TypeAlias = Any
#: The number of array entries in a block of work that fits in the processor's cache.
BLOCK_VALUES = 2**17


def is_foreign(values: object) -> bool:
    """Whether `values` is an array of another array-API library, which must stay on its device."""
    return (
        not isinstance(values, np.ndarray)
        and hasattr(values, "__dlpack_device__")
        and hasattr(values, "ndim")
    )


def is_dask(values: object) -> bool:
    """Whether `values` is a Dask array, data frame or series, without importing Dask."""
    return hasattr(type(values), "npartitions") and hasattr(type(values), "__dask_graph__")


def namespace(array: Array) -> Any:
    """The array-API functions for `array`."""
    if isinstance(array, np.ndarray):
        return np
    from array_api_compat import array_namespace

    return array_namespace(array)


def to_device(values: NDArray[Any], array: Array) -> Array:
    """`values` in the library and on the device of `array`."""
    if isinstance(array, np.ndarray):
        return values
    return namespace(array).asarray(np.array(values), device=array.device)


def to_host(values: Any) -> NDArray[Any]:
    """`values` as a NumPy array, fetched from its device if need be."""
    if not is_foreign(values):
        if isinstance(values, np.ndarray) and hasattr(values, "mask") and np.ma.is_masked(values):
            raise ValueError("the array has masked values. Leave out or impute those rows.")
        return np.asarray(values)
    from array_api_compat import is_cupy_array, is_torch_array

    # Only recent releases of these two can export from a GPU to the host through DLPack.
    if is_cupy_array(values):
        return np.asarray(values.get())
    if is_torch_array(values):
        short = values.is_floating_point() and values.itemsize < 4  # NumPy has no bfloat16
        return np.asarray((values.float() if short else values).numpy(force=True))
    return np.from_dlpack(values, device="cpu")


def take_rows(X: Array, rows: Indices) -> Array:
    """A copy of the given rows, read in whichever order is kind to the cache."""
    if not isinstance(X, np.ndarray):
        return namespace(X).take(X, to_device(rows, X), axis=0)
    if X.flags.c_contiguous:
        return X.take(rows, axis=0)
    if X.strides[0] != X.itemsize:
        return X[rows]
    # `take` would first copy a strided array whole; each column is contiguous and needs no copy.
    taken = np.empty((X.shape[1], len(rows)), X.dtype)
    for column, out in zip(X.T, taken, strict=True):
        column.take(rows, out=out, mode="clip")
    return taken.T


def as_matrix(X: Any) -> Array:
    """`X` as a two-dimensional numeric array, uncopied where it already is one."""
    if is_foreign(X) and _can_compute_on(X):
        X = X.detach() if getattr(X, "requires_grad", False) else X
    else:
        if hasattr(X, "tocsr"):
            raise TypeError("sparse input is not supported; pass X.toarray().")
        X = to_host(X)
        if X.dtype.kind == "c":
            raise ValueError("Complex data not supported; pass the real and imaginary parts.")
        if X.dtype.kind not in "biuf":
            X = X.astype(np.float64)
    if X.ndim != 2:
        raise ValueError(f"X must have shape (rows, features), but has shape {tuple(X.shape)}.")
    return X


def _can_compute_on(X: Array) -> bool:
    """Whether X is real, and its library can write float64 in place on its device.

    Apple's GPUs have no float64, and JAX's arrays can't be written to. Such input goes to NumPy.
    """
    from array_api_compat import is_writeable_array

    xp = namespace(X)
    if not is_writeable_array(X) or xp.isdtype(X.dtype, "complex floating"):
        return False
    try:
        xp.empty(1, dtype=xp.float64, device=X.device)
    except (TypeError, ValueError):
        return False
    return True


def require_finite(X: Array, names: tuple[str, ...] | None = None) -> None:
    """Refuse NaN and infinity, naming the first column that holds one."""
    xp = namespace(X)
    finite = to_host(xp.all(xp.isfinite(X), axis=0))
    if not finite.all():
        column = int(finite.argmin())
        raise ValueError(
            f"column {names[column] if names else column!r} holds NaN or infinity. "
            "Leave out or impute those rows."
        )


def slices(stop: int, size: int, start: int = 0) -> list[slice]:
    """Consecutive slices of at most `size` that cover `range(start, stop)`."""
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def cache_blocks(count: int, values_each: int, least: int = 1) -> list[slice]:
    """Slices that cover `count` items, each item needing `values_each` array entries."""
    return slices(count, max(BLOCK_VALUES // max(values_each, 1), least))
