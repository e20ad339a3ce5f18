"""How often the search for bands finds the best subset, and its cost on awkward shapes."""

from itertools import combinations

import numpy as np
from harness import Figure, gaussian_rows, peak_megabytes, seconds, show

from bayesproj import BayesSelector
from bayesproj.selection.settings import SelectionSettings
from bayesproj.selection.subset_search import SubsetSearch
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import make_splits

TITLE = "Band selection on synthetic problems"
METHOD = (
    "200 random problems of 2 to 4 classes, 100 rows each, with correlated features and unequal "
    "covariances. All 495 ways to choose 4 of 12 features are scored by the search's own "
    "objective."
)
N_PROBLEMS, N_FEATURES, SIZE = 200, 12, 4
SHAPES = ((30, 1841, 3), (200, 20_000, 2), (4000, 100, 200), (1_000_000, 50, 8))


def problem(seed):
    rng = np.random.default_rng(seed)
    n_classes = 2 + seed % 3
    shared = rng.normal(size=(N_FEATURES, N_FEATURES))
    parts = [
        rng.normal(size=(100, N_FEATURES)) @ (shared + 0.5 * rng.normal(size=shared.shape))
        + rng.normal(size=N_FEATURES)
        for _ in range(n_classes)
    ]
    return Summary.of(Rows.checked(np.vstack(parts), np.repeat(np.arange(n_classes), 100)))


def run():
    found = forward = 0
    for seed in range(N_PROBLEMS):
        summary = problem(seed)
        wide, plain = (
            SubsetSearch(summary, make_splits(summary), SelectionSettings(SIZE), SIZE)
            for _ in range(2)
        )
        wide.thorough(SIZE)
        plain.forward(SIZE)
        every = np.array(list(combinations(range(N_FEATURES), SIZE)))
        least = wide.loss.values(wide.loss.fit(every, wide.shrinkage)).min() * (1 + 1e-4)
        found += wide.value <= least
        forward += plain.value <= least
    yield Figure(
        "Problems on which the best subset is found",
        f"{found / N_PROBLEMS:.1%}",
        f"{forward / N_PROBLEMS:.1%} (plain forward selection)",
    )
    for shape in SHAPES:
        X, y = gaussian_rows(*shape)

        def fit(X=X, y=y):
            return BayesSelector(5).fit(X, y)

        yield Figure(
            "5 features of {:,} × {:,}, {} classes".format(*shape),
            f"{show(seconds(fit, budget=0.5))}, {peak_megabytes(fit):.0f} MB",
        )
