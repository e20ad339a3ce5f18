"""Dask arrays and data frames, reduced in one pass: each partition alone, then a tree of merges."""

import operator
import re
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import pairwise
from typing import Any, TypeVar, cast
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from bayesproj.runtime.arrays import is_dask, slices, to_host
from bayesproj.runtime.threads import as_worker
from bayesproj.statistics.rows import Rows

Part = TypeVar("Part")

#: The tasks by which a data frame is shuffled, merged, sorted or given a new index.
_REORDERS = re.compile(r"(?:(?:disk|task|simple|p2p)shuffle|hashjoinp2p|broadcastjoin)-\w+$")


def whole_rows(X: Any) -> Any:
    """X with every feature of a row in one partition."""
    if X.ndim != 2:
        raise ValueError(f"X must have shape (rows, features), but has {X.ndim} dimensions.")
    return X.rechunk({1: -1}) if hasattr(X, "rechunk") else X


def reduce_rows(
    function: Callable[[Rows, int], Part],
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
) -> Part:
    """The sum, in order, of `function(rows, number of their first row)` over X's partitions.

    The other arguments may be Dask collections too, or lie in memory, if their rows are sure to
    come in X's order.
    """
    columns, graph = {"y": y, "sample_weight": sample_weight, "groups": groups}, _Graph()
    bounds, partitions = _partitions(graph, X, columns)
    parts = [
        graph.add(_reduce_partition, function, first_row, *partition)
        for first_row, partition in zip(bounds[:-1], partitions, strict=True)
    ]
    while len(parts) > 1:
        parts = [graph.add(_merge, *parts[group]) for group in slices(len(parts), 2)]
    total, n_rows = graph.compute(parts[0], bounds[-1])
    if total is None:
        raise ValueError("X has 0 rows; it needs some.")
    for name, values in columns.items():
        if values is not None and not is_dask(values):
            _check_length(name, len(values), n_rows)
    return cast(Part, total)


def read_partitions(X: Any, y: Any, sample_weight: Any, groups: Any) -> Iterator[Rows]:
    """The rows that `reduce_rows` has checked, brought to this process one partition at a time."""
    columns = {"y": y, "sample_weight": sample_weight, "groups": groups}
    lazy = {name: values if is_dask(values) else None for name, values in columns.items()}
    graph, first_row = _Graph(), 0
    for partition in _partitions(graph, X, lazy)[1]:
        block, *pieces = graph.compute(*partition)
        span = slice(first_row, first_row := first_row + len(block))
        pieces = [
            piece if values is None or is_dask(values) else to_host(values)[span]
            for piece, values in zip(pieces, columns.values(), strict=True)
        ]
        if len(block):
            yield Rows.checked(block, *pieces)


class _Graph:
    """Tasks in one layer. `dask.delayed` makes a layer of each, in time that grows as a square."""

    def __init__(self) -> None:
        self.name = f"bayesproj-{uuid4().hex}"
        self.tasks: dict[Any, Any] = {}
        self.inputs: list[Any] = []
        self.reorderings: list[set[str]] = []

    def partitions(self, collection: Any) -> list[TaskRef]:
        # Optimised apart, the columns of one data frame would each read its files again, and
        # might no longer be partitioned alike.
        parts = collection.to_delayed(optimize_graph=False)
        parts = list(parts.flat) if isinstance(collection, da.Array) else parts
        names = {key[0] if isinstance(key, tuple) else key for key in parts[0].dask}
        self.reorderings.append({found[0] for name in names if (found := _REORDERS.search(name))})
        self.inputs.append(parts[0])
        return [TaskRef(part.key) for part in parts]

    def add(self, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = (f"{function.__name__.strip('_')}-{self.name}", len(self.tasks))
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def compute(self, *results: Any) -> Any:
        key = self.add(_gather, *results).key
        layers = HighLevelGraph.from_collections(self.name, self.tasks, self.inputs)
        return Delayed(key, layers, layer=self.name).compute()  # type: ignore[no-untyped-call]


def _partitions(
    graph: _Graph, X: Any, columns: dict[str, Any]
) -> tuple[list[Any], list[tuple[Any, ...]]]:
    """The rows at which X's partitions begin and end, and each with its piece of every column."""
    X = whole_rows(X)
    blocks, lengths = graph.partitions(X), _known_lengths(X)
    # A data frame's partitions have no known length. Counting them inside the same graph numbers
    # the rows without a second pass.
    bounds: list[Any] = [0]
    for at, block in enumerate(blocks):
        bounds.append(bounds[-1] + lengths[at] if lengths else graph.add(_end, bounds[-1], block))
    aligned = [_align(graph, values, name, bounds, lengths) for name, values in columns.items()]
    return bounds, list(zip(blocks, *aligned, strict=True))


def _align(
    graph: _Graph, values: Any, name: str, bounds: list[Any], lengths: tuple[int, ...] | None
) -> list[Any]:
    """One value for each row of X, as a piece for each of X's partitions."""
    n_partitions = len(bounds) - 1
    if values is None:
        return [None] * n_partitions
    values = values if is_dask(values) else to_host(values)
    if values.ndim != 1:
        raise ValueError(f"{name} must have one dimension, but has {values.ndim}.")
    if not is_dask(values):
        _check_order(name, set(), graph.reorderings[0])
        if lengths:  # each worker is then sent only its own pieces
            _check_length(name, len(values), sum(lengths))
            return np.split(values, bounds[1:-1])
        whole = graph.add(np.asarray, values)
        return [graph.add(_cut, whole, name, *ends) for ends in pairwise(bounds)]
    if lengths and (own := _known_lengths(values)):
        _check_length(name, sum(own), sum(lengths))
        values = values.rechunk((lengths,))
    if values.npartitions != n_partitions:
        raise ValueError(
            f"{name} has {values.npartitions} partitions and X has {n_partitions}, so their rows "
            "can't be matched. Take both from one data frame, or give arrays with known chunks."
        )
    pieces = graph.partitions(values)
    _check_order(name, graph.reorderings[-1], graph.reorderings[0])
    return pieces


def _check_order(name: str, ours: set[str], theirs: set[str]) -> None:
    """Each run of a shuffle may give another order, so only its own outputs line up."""
    if ours != theirs:
        raise ValueError(
            f"the rows of X and {name} may come in different orders: a data frame behind them is "
            "shuffled, merged, sorted or re-indexed for each apart. Pass columns of one data "
            "frame, not arrays made from it, or persist() the frame first."
        )


def _known_lengths(collection: Any) -> tuple[int, ...] | None:
    if isinstance(collection, da.Array) and not np.isnan(collection.shape[0]):
        return tuple(collection.chunks[0])
    return None


def _check_length(name: str, length: int, n_rows: int) -> None:
    if length != n_rows:
        raise ValueError(f"{name} has {length:,} rows, but X has {n_rows:,}.")


def _end(start: int, block: Any) -> int:
    return start + len(block)


def _gather(*results: Any) -> tuple[Any, ...]:
    return results


def _cut(values: Any, name: str, start: int, stop: int) -> Any:
    if stop > len(values):
        raise ValueError(f"{name} has {len(values):,} rows, but X has more.")
    return values[start:stop]


def _reduce_partition(
    function: Callable[[Rows, int], Part], first_row: int, X: Any, *columns: Any
) -> Part | None:
    if len(X) == 0:
        return None
    with as_worker():
        return function(Rows.checked(X, *columns), first_row)


def _merge(*parts: Part | None) -> Part | None:
    present = [part for part in parts if part is not None]
    with as_worker():
        return reduce(operator.add, present) if present else None
