"""The separability table: its honesty, and its speed beside Spectral Python."""

from itertools import combinations

import numpy as np
import spectral
from harness import REAL_DATA, Figure, gaussian_rows, peak_megabytes, race, seconds, show

from bayesproj import separability

TITLE = "Separability"
METHOD = (
    "Our time is for the whole table, with exact and held-out errors. Spectral Python's is for "
    "the Bhattacharyya distance alone."
)
SHAPES = ((30, 1841, 3), (200, 20_000, 2), (4000, 100, 200), (40_000, 50, 200))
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
    errors = np.array([pair.held_out_error for pair in pairs])
    refused = sum(pair.verdict == "not separable" for pair in pairs)
    return Figure(
        f"Two samples of one Gaussian, 100 rows each, 50 bands, {N_DRAWS} draws",
        f"held-out error {errors.mean():.3f} ± {errors.std():.3f}",
        f"JM {np.mean([pair.jeffries_matusita for pair in pairs]):.2f} of 2",
        f'{(errors >= 0.4).sum()} at 0.4 or more, {refused} "not separable"',
    )


def run():
    spectral.settings.show_progress = False
    X, y = gaussian_rows(8000, 200, 16)
    theirs = spectral_distances(X, y)
    gap = max(abs(pair.bhattacharyya / theirs[pair[:2]] - 1) for pair in separability(X, y))
    yield Figure("Largest relative difference from `bdist`, 200 bands", f"{gap:.0e}")
    yield identical_classes()
    yield race(
        "8,000 rows, 16 classes, 200 bands",
        lambda: separability(X, y),
        {"Spectral Python": lambda: spectral_distances(X, y)},
    )
    if REAL_DATA.exists():
        table = np.load(REAL_DATA / "tables" / "indian_pines.npz")
        pines = table["X"], table["y"]
        duration = show(seconds(lambda: separability(*pines)))
        yield Figure("indian_pines, 16 classes, 200 bands", duration)
    for shape in SHAPES:
        rows = gaussian_rows(*shape)

        def compare(rows=rows):
            return separability(*rows)

        yield Figure(
            "{:,} × {:,}, {} classes".format(*shape),
            f"{show(seconds(compare, budget=0.5))}, {peak_megabytes(compare):.0f} MB",
        )
