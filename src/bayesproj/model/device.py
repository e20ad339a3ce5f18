"""A model applied to an array of another library, such as PyTorch, whose results stay with it.

One Gaussian member scores complete rows of numbers on the array's device. Anything else is worked
out in NumPy, a block at a time, and sent back.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from bayesproj.gaussians.scoring import softmax
from bayesproj.model.methods import Output
from bayesproj.runtime.arrays import Array, Labels, namespace, slices, to_device, to_host
from bayesproj.statistics.moments import extremes

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel

_BLOCK_VALUES = 2**26


def on_device(
    model: "FittedModel", X: Array, output: Output, on_host: Callable[[Array], Array]
) -> Array:
    """The output for each row of X. `on_host` gives it for the rows of a NumPy array."""
    size = max(_BLOCK_VALUES // (model.ensemble.width + X.shape[1]), 1)
    parts = []
    for block in slices(X.shape[0], size) or [slice(0, 0)]:
        rows = X[block, :]
        if output in ("axes", "codes", "probabilities") and _is_plain(model, rows):
            parts.append(_scored(model, rows, output))
        else:
            result = on_host(to_host(rows))
            parts.append(to_device(result.astype(np.int64) if output == "codes" else result, X))
    return namespace(X).concat(parts)


def labels_at(labels: Labels, codes: Array) -> Array:
    """The label of each code. Text can't lie on a device, and comes in NumPy."""
    if isinstance(codes, np.ndarray) or labels.dtype.kind not in "biuf":
        return labels.take(to_host(codes))
    xp, on_same_device = namespace(codes), to_device(labels, codes)
    if labels.dtype.kind != "u":
        return xp.take(on_same_device, codes)
    # PyTorch can't index its wider unsigned types, so those go by way of a signed one.
    signed = to_device(labels.astype(np.int64), codes)
    return xp.astype(xp.take(signed, codes), on_same_device.dtype)


def _is_plain(model: "FittedModel", X: Array) -> bool:
    """Whether the first member's axes and Gaussians are all that these rows pass through."""
    ensemble = model.ensemble
    if model.steps or model.warp or len(ensemble.members) > 1:
        return False
    if not (model.decision.takes_most_probable and X.shape[0]):
        return False
    ends = np.array(extremes(X))
    return model.columns(ends) is ends


def _scored(model: "FittedModel", X: Array, output: Output) -> Array:
    xp, member = namespace(X), model.ensemble.first
    points = to_device(member.components, X) @ xp.astype(X, xp.float64, copy=False).T
    points -= to_device((member.components @ member.centre)[:, None], X)
    if output == "axes":
        return points.T
    if output == "codes":
        return member.scorer.decide(points)
    scores = member.scorer.class_scores(points) / member.parameters.temperature
    return model.ensemble.floored(softmax(scores)).T
