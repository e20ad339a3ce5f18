"""Which rows get no label: those unlike every class, and those with too little left."""

import numpy as np

from bayesproj.model.columns.stage import Completed
from bayesproj.model.decision import Rejection
from bayesproj.model.typicality.gauge import Gauge
from bayesproj.runtime.arrays import Floats, Indices


def withhold_labels(
    gauge: Gauge,
    X: Floats,
    completed: Completed,
    codes: Indices,
    n_classes: int,
    reject: Rejection,
    best: Floats | None,
    typicality: bool,
) -> Floats | None:
    """Overwrite the `codes` of such rows as `Decisions` has them. Return typicality, if asked to.

    `best` is each row's highest score on the axes, which the "gross" rejection needs.
    """
    # A row that is mostly outliers has nothing left either, but it is known to be unlike the rest.
    outlying = completed.incomplete[completed.lacking & (completed.wild > 0)]
    empty = completed.incomplete[completed.lacking & (completed.wild == 0)]
    p_values = None
    if typicality or reject not in ("gross", None):
        p_values = gauge.p_values(X, completed)
        p_values[outlying], p_values[empty] = 0, np.nan
    if best is not None:
        codes[gauge.gross(completed, best)] = codes[outlying] = n_classes
    elif p_values is not None and reject is not None:
        codes[p_values < float(reject)] = n_classes
    codes[empty] = n_classes + 1
    return p_values if typicality else None
