"""A model applied to a Dask array or data frame, partition by partition and only when computed."""

from functools import partial
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np

from bayesproj.model.methods import Output
from bayesproj.runtime.arrays import Array
from bayesproj.runtime.threads import as_worker
from bayesproj.statistics.distributed import whole_rows

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel


def map_rows(model: "FittedModel", X: Any, output: Output) -> Any:
    """The output, lazily: an array for an array, and for a data frame one with the same index.

    Columns that don't fit the model are refused now rather than at compute time.
    """
    X, model = whole_rows(X), model.positional
    if not isinstance(X, da.Array):
        task = partial(_on_frame, model, output)
        return X.map_partitions(task, meta=task(X._meta), enforce_metadata=False)
    empty = model._apply(np.empty_like(X._meta, shape=(0, X.shape[1])), output)
    # `map_blocks` with a dropped axis would copy each block, to join it with no other.
    axes, new = ("i", {}) if empty.ndim == 1 else ("ik", {"k": empty.shape[1]})
    task = partial(_on_blocks, model, output)
    return da.blockwise(task, axes, X, "ij", new_axes=new, meta=empty)  # type: ignore[no-untyped-call]


def _on_blocks(model: "FittedModel", output: Output, blocks: list[Any]) -> Array:
    with as_worker():
        return model._apply(blocks[0], output)


def _on_frame(model: "FittedModel", output: Output, frame: Any) -> Any:
    import pandas as pd

    values = _on_blocks(model, output, [frame])
    if values.ndim == 1:
        return pd.Series(
            values, frame.index, name=output if output == "typicality" else "predicted"
        )
    axes = [f"axis{axis + 1}" for axis in range(model.n_components_)]
    names = axes if output == "axes" else model.classes_.tolist()
    return pd.DataFrame(values, frame.index, names, copy=False)
