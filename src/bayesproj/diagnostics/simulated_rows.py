"""Rows with given statistics, on which classes known only by their statistics can be validated.

Given its mean and scatter, a Gaussian sample is uniform over all samples that share them. So if
the classes are Gaussian, validating on such a draw is the same as validating on the original rows.
"""

import numpy as np

from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import class_quota
from bayesproj.statistics.summary import SAMPLE_ROWS


def simulated_rows(statistics: ClassStatistics, seed: int) -> Rows:
    """As many rows as each class had, with exactly its moments; of a large class, a sample."""
    rng, spans = np.random.default_rng(seed), statistics.maximum - statistics.minimum
    sizes = np.round(statistics.sizes).astype(np.intp)
    kept, parts = np.minimum(sizes, class_quota(sizes, SAMPLE_ROWS)), []
    scales = np.where(spans > 0, spans, 1)
    for code, covariance in enumerate(statistics.covariances / np.outer(scales, scales)):
        values, vectors = np.linalg.eigh(covariance)
        rank = int(np.clip(sizes[code] - 1, 0, np.count_nonzero(values > 1e-13 * values[-1])))
        values, axes = values[len(values) - rank :], vectors[:, len(values) - rank :]
        # Drawing in all the features makes the rows independent of the eigenvectors' signs.
        white = rng.normal(size=(kept[code], len(spans))) @ axes
        if rank and kept[code] == sizes[code]:
            left, _, right = np.linalg.svd(white - white.mean(axis=0), full_matrices=False)
            white = left @ right * np.sqrt(sizes[code] - 1)
        parts.append(statistics.means[code] + (white * np.sqrt(values)) @ axes.T * spans)
    codes = np.repeat(np.arange(len(kept)), kept)
    return Rows(np.concatenate(parts), statistics.labels, codes, names=statistics.feature_names)
