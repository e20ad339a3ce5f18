"""A model applied to a Dask array or data frame, partition by partition and only when computed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from bayesproj.runtime.arrays import Array
from bayesproj.runtime.threads import as_worker
from bayesproj.statistics.distributed import whole_rows

Method = Callable[[Any], Array]


def map_rows(method: Method, X: Any, columns: Sequence[Any] | None, name: str = "") -> Any:
    """`method(X)`, lazily: an array for an array, and for a data frame one with the same index.

    `columns` names the result's columns; without them it has one value for each row, and is called
    `name`. Columns that don't fit the model are refused now rather than at compute time.
    """
    X = whole_rows(X)
    if not isinstance(X, da.Array):
        task = partial(_on_frame, method, columns, name)
        return X.map_partitions(task, meta=task(X._meta), enforce_metadata=False)
    empty = method(np.empty_like(X._meta, shape=(0, X.shape[1])))
    # `map_blocks` with a dropped axis would copy each block, to join it with no other.
    axes, new = ("i", {}) if columns is None else ("ik", {"k": len(columns)})
    task = partial(_on_blocks, method)
    return da.blockwise(task, axes, X, "ij", new_axes=new, meta=empty)  # type: ignore[no-untyped-call]


def _on_blocks(method: Method, blocks: list[Any]) -> Array:
    (X,) = blocks
    with as_worker():
        return method(X)


def _on_frame(method: Method, columns: Sequence[Any] | None, name: str, frame: Any) -> Any:
    import pandas as pd

    values = _on_blocks(method, [frame])
    if columns is None:
        return pd.Series(values, frame.index, name=name)
    return pd.DataFrame(values, frame.index, columns, copy=False)
