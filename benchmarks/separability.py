"""The separability table: its honesty, and its speed beside Spectral Python."""

from itertools import combinations

import numpy as np
import spectral
from harness import Figure, gaussian_rows, race

from bayesproj import separability

TITLE = "Separability"
METHOD = (
    "Our time is for the whole table, with exact and held-out errors. Spectral Python's is for "
    "the Bhattacharyya distance alone."
)
N_DRAWS = 200


def spectral_distances(X, y):
    classes = spectral.create_training_classes(X[:, None], y[:, None] + 1, calc_stats=True)
    return {
        (a, b): spectral.bdist(classes[a + 1], classes[b + 1])
        for a, b in combinations(range(y.max() + 1), 2)
    }


def identical_classes():
    y = np.arange(200) // 100
    draws = (np.random.default_rng(seed).normal(size=(200, 50)) for seed in range(N_DRAWS))
    pairs = [separability(X, y)[0] for X in draws]
    refused = np.mean([pair.verdict == "not separable" for pair in pairs])
    return Figure(
        "Two samples of one Gaussian, 50 bands",
        f"held-out error {np.mean([pair.held_out_error for pair in pairs]):.2f}",
        f"Jeffries–Matusita {np.mean([pair.jeffries_matusita for pair in pairs]):.2f} of 2",
        f'{refused:.1%} "not separable"',
    )


def run():
    spectral.settings.show_progress = False
    X, y = gaussian_rows(8000, 200, 16)
    yield race(
        "8,000 × 200, 16 classes",
        lambda: separability(X, y),
        "Spectral Python",
        lambda: spectral_distances(X, y),
    )
    yield identical_classes()
