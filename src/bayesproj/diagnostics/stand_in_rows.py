"""Rows with given statistics, on which classes known only by their statistics can be validated.

Given its mean and scatter, a Gaussian sample is uniform over all samples that share them. So if
the classes are Gaussian, validating on such a draw is the same as validating on the lost rows.
"""

import numpy as np

from bayesproj.runtime.arrays import Floats
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import class_quota
from bayesproj.statistics.summary import SAMPLE_ROWS


def stand_in_rows(statistics: ClassStatistics, seed: int) -> Rows:
    """As many rows as each class had; of a large class, a sample of them."""
    rng = np.random.default_rng(seed)
    sizes = np.round(statistics.sizes).astype(np.intp)
    kept = np.minimum(sizes, class_quota(sizes, SAMPLE_ROWS))
    spans = statistics.maximum - statistics.minimum
    scales = np.where(spans > 0, spans, 1)
    parts = []
    for mean, covariance, size, n_rows in zip(
        statistics.means, statistics.covariances, sizes, kept, strict=True
    ):
        values, vectors = np.linalg.eigh(covariance / np.outer(scales, scales))
        rank = int(np.clip(size - 1, 0, np.count_nonzero(values > 1e-13 * values[-1])))
        widest = slice(len(values) - rank, None)
        # The symmetric root does not depend on the signs or the order of the eigenvectors.
        axes = vectors[:, widest]
        frame = _white_rows(rng, n_rows, size, rank)
        if rank == len(values):
            frame = frame @ axes
        parts.append(mean + (frame * np.sqrt(values[widest])) @ axes.T * spans)
    codes = np.repeat(np.arange(len(kept)), kept)
    return Rows(np.concatenate(parts), statistics.labels, codes, names=statistics.feature_names)


def _white_rows(rng: np.random.Generator, n_rows: int, size: int, rank: int) -> Floats:
    """The first `n_rows` of `size` random rows whose mean is exactly 0 and covariance exactly I."""
    n_hidden = size - n_rows
    rows = rng.normal(size=(size if n_hidden <= rank else n_rows, rank))
    if not rank:
        return rows[:n_rows]
    total, scatter = rows.sum(axis=0), rows.T @ rows
    if n_hidden > rank:
        # The other rows matter only through their sum and their scatter, which is Wishart.
        bartlett = np.tril(rng.normal(size=(rank, rank)), -1)
        bartlett += np.diag(np.sqrt(rng.chisquare(n_hidden - 1 - np.arange(rank))))
        hidden = rng.normal(size=rank)
        total += hidden * np.sqrt(n_hidden)
        scatter += bartlett @ bartlett.T + np.outer(hidden, hidden)
    values, vectors = np.linalg.eigh((scatter - np.outer(total, total) / size) / (size - 1))
    return np.asarray((rows[:n_rows] - total / size) @ (vectors / np.sqrt(values)) @ vectors.T)
