"""Array types, and the array API that lets NumPy, CuPy and PyTorch share one code path."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = NDArray[Any]
#: An array of any library that follows the array API standard, on any device.
Array: TypeAlias = Any


def is_foreign(values: object) -> bool:
    """Whether `values` is an array of another array-API library, which must stay on its device."""
    return (
        not isinstance(values, np.ndarray)
        and hasattr(values, "__dlpack_device__")
        and (hasattr(values, "ndim"))
    )


def namespace(array: Array) -> Any:
    """The array-API functions for `array`."""
    if isinstance(array, np.ndarray):
        return np
    from array_api_compat import array_namespace

    return array_namespace(array)


def beside(values: NDArray[Any], array: Array) -> Array:
    """`values` in the library and on the device of `array`."""
    if isinstance(array, np.ndarray):
        return values
    return namespace(array).asarray(np.array(values), device=array.device)


def to_host(values: Any) -> NDArray[Any]:
    """`values` as a NumPy array, fetched from its device if need be."""
    return np.from_dlpack(values, device="cpu") if is_foreign(values) else np.asarray(values)


def take_rows(X: Array, rows: Indices) -> Array:
    """A copy of the given rows, read in whichever order is kind to the cache."""
    if not isinstance(X, np.ndarray):
        return namespace(X).take(X, beside(rows, X), axis=0)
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
    if not is_foreign(X):
        if hasattr(X, "tocsr"):
            raise TypeError("sparse input is not supported; pass X.toarray().")
        X = np.asarray(X)
        if X.dtype.kind == "c":
            raise ValueError("Complex data not supported; pass the real and imaginary parts.")
        if X.dtype.kind not in "biuf":
            X = X.astype(np.float64)
    if X.ndim != 2:
        raise ValueError(f"X must have shape (rows, features), but has shape {tuple(X.shape)}.")
    return X


def column_names(X: object) -> tuple[str, ...] | None:
    """The column names of a data frame, if all are text."""
    names = tuple(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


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
