"""Weighted alternatives for the gaps of some rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from bayesproj.runtime.arrays import Floats, Mask

MOST_ALTERNATIVES = 12
_UNLIKELY = 0.005  # a class less probable than this is no alternative of its own


class Fills(NamedTuple):
    """Values for the gaps of some rows, in reading order.

    Attributes
    ----------
    gaps : (rows, d) where they lie
    values : (alternatives, gaps) what they would be under each of a row's likeliest classes
    weights : (alternatives, rows) how probable those are
    """

    gaps: Mask
    values: Floats
    weights: Floats

    @classmethod
    def none(cls, gaps: Mask) -> Self:
        """No alternative, for want of gaps or of an imputer."""
        return cls(gaps, np.zeros((0, np.count_nonzero(gaps))), np.zeros((0, len(gaps))))

    @classmethod
    def joined(cls, parts: Sequence["Fills"]) -> Self:
        """The fills of consecutive blocks of rows."""
        gaps, values, weights = zip(*([p for p in parts if len(p.gaps)] or parts), strict=True)
        return cls(np.concatenate(gaps), np.hstack(values), np.hstack(weights))

    @property
    def means(self) -> Floats:
        """The expected values, (gaps,)."""
        weights = self.weights.repeat(self.gaps.sum(axis=1), axis=1)
        return np.asarray(np.einsum("ag,ag->g", weights, self.values))

    def alternatives(self, X: Floats) -> Iterator[Floats]:
        """Write each alternative into the gaps of X in turn, and yield its weights."""
        cells = np.flatnonzero(self.gaps)
        for values, weights in zip(self.values, self.weights, strict=True):
            if weights.any():
                X.put(cells, values)
                yield weights

    def log_average(self, X: Floats, logs: Callable[[Floats], Floats]) -> Floats:
        """Log probabilities (m, rows), averaged over the alternatives.

        `logs` gives them for rows without gaps. X, which has these gaps, is overwritten.
        """
        total = None
        for weights in self.alternatives(X):
            rows = np.flatnonzero(weights)
            part = logs(X if len(rows) == len(X) else X[rows]) + np.log(weights[rows])
            total = np.full((len(part), len(X)), -np.inf) if total is None else total
            total[:, rows] = np.logaddexp(total[:, rows], part)
        assert total is not None
        return total


def by_likely_class(logs: Floats, priors: Floats, means: Floats) -> tuple[Floats, Floats]:
    """Weights and values from each class's log likelihood (rows, m) and means (rows, gaps, m)."""
    logs = np.where(priors > 0, logs, -np.inf)
    shares = np.exp(logs - logs.max(axis=1, keepdims=True)) * priors
    shares /= shares.sum(axis=1, keepdims=True)
    count = min(len(priors), MOST_ALTERNATIVES)
    # Each likely class is an alternative, and the others join the least likely of those.
    ranks = np.argsort(-shares, axis=1).argsort(axis=1)
    likely = np.minimum((shares >= _UNLIKELY).sum(axis=1, keepdims=True), count)
    members = np.minimum(ranks, np.maximum(likely - 1, 0))[..., None] == np.arange(count)
    mixing = members * shares[..., None]
    weights = mixing.sum(axis=1)
    values = means @ mixing / np.maximum(weights, 1e-300)[:, None, :]
    return weights.T, values.transpose(2, 0, 1)
