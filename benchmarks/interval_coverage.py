"""How often the 95% interval of a held-out accuracy holds the accuracy of the saved model."""

import warnings
from functools import partial

import numpy as np
from harness import Figure
from scipy.stats import binomtest
from sklearn.datasets import load_breast_cancer

from bayesproj.projection.settings import ClassifierSettings
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.workflow import fitting
from bayesproj.workflow.training import quick_evaluation

N_RUNS, N_NEW = 200, 4000
TITLE = "Coverage of the intervals"
METHOD = (
    f"{N_RUNS} runs of each design with the default classifier. The truth is the accuracy, on new "
    "rows or groups, of the model that is fitted to all the rows. Beside ours stands Wilson's "
    "interval, which takes the held-out rows for independent."
)
WDBC = load_breast_cancer(return_X_y=True)


def wdbc_rows(n_rows, rng):
    training, new = np.split(rng.permutation(len(WDBC[1])), [n_rows])
    return Rows.checked(*(part[training] for part in WDBC)), *(part[new] for part in WDBC)


def near_copies(n_groups, rng):
    groups = np.r_[np.repeat(np.arange(n_groups), 20), n_groups + np.arange(N_NEW)]
    X = rng.normal(size=(n_groups + N_NEW, 2))[groups] + 0.1 * rng.normal(size=(len(groups), 2))
    y = groups % 2
    X[:, 0] += 3 * y
    return Rows.checked(X[:-N_NEW], y[:-N_NEW], None, groups[:-N_NEW]), X[-N_NEW:], y[-N_NEW:]


def wide(n_rows, rng):
    y = np.arange(n_rows + N_NEW) % 2
    X = rng.normal(size=(len(y), 200))
    X[:, :20] += 0.7 * y[:, None]
    return Rows.checked(X[:n_rows], y[:n_rows]), X[n_rows:], y[n_rows:]


DESIGNS = {
    **{f"{n} rows of wdbc": partial(wdbc_rows, n) for n in (40, 100)},
    **{f"{n} groups of 20 near-copies": partial(near_copies, n) for n in (6, 12, 24)},
    "50 rows of 200 features": partial(wide, 50),
}


def one_run(design, seed):
    """The held-out results, and the true accuracy."""
    rows, X, y = design(np.random.default_rng(seed))
    summary, settings = Summary.of(rows, seed=seed), ClassifierSettings()
    with warnings.catch_warnings(action="ignore"):
        model = fitting.fit(summary, settings, final=False)
        return quick_evaluation(Dataset(summary), settings), np.mean(model.predict(X) == y)


def figure(name, runs):
    found = []
    for evaluation, truth in runs:
        confusion = evaluation.confusion()
        right = round(confusion.accuracy * confusion.n_rows)
        plain = binomtest(right, confusion.n_rows).proportion_ci(method="wilson")
        found.append(
            [(low <= truth <= high, high - low) for low, high in (confusion.interval, plain)]
        )
    (ours, width), (theirs, their_width) = np.mean(found, axis=0)
    return Figure(
        name,
        f"covers in {ours:.1%}, {100 * width:.0f} points wide",
        f"{theirs:.1%} (Wilson)",
        f"{width / their_width:.2f}× as wide",
    )


def run():
    for name, design in DESIGNS.items():
        yield figure(name, (one_run(design, seed) for seed in range(N_RUNS)))
