"""Tables with missing values, beside the boosted trees that take them as they are."""

import warnings

import numpy as np
from harness import (
    Figure,
    compared_over,
    errors_beside,
    process,
    public_table,
    seconds,
    show,
    table_names,
)
from lightgbm import LGBMClassifier

from bayesproj import BayesClassifier

TITLE = "Missing values"
METHOD = (
    "A tenth of the cells of each of the 17 tables is removed at random. `BayesClassifier` has its "
    "defaults, and so has LightGBM but for `reg_lambda=1`. `predict` is timed on the test rows."
)
_WIDE = """import time, numpy as np
from bayesproj import BayesClassifier
rng, y = np.random.default_rng(0), np.arange(200) % 2
X = rng.normal(size=(200, 20_000)) + 0.1 * y[:, None]
X[rng.random(X.shape) < 0.1] = np.nan
BayesClassifier().fit(X, y)"""


def with_missing_cells(name):
    X, y, X_test, y_test = public_table(name)
    rng = np.random.default_rng(0)
    for rows in X, X_test:
        rows[rng.random(rows.shape) < 0.1] = np.nan
    return X, y, X_test, y_test


def measured(model, X, y, X_test, y_test):
    """The test error, and the time to predict the test rows."""
    error = np.mean(model.fit(X, y).predict(X_test) != y_test)
    return error, seconds(lambda: model.predict(X_test), budget=0.2)


def run():
    warnings.simplefilter("ignore", UserWarning)
    names = table_names()
    (errors, times), (peer_errors, peer_times) = (
        np.transpose([measured(model, *with_missing_cells(name)) for name in names])
        for model in (BayesClassifier(), LGBMClassifier(reg_lambda=1, n_jobs=0, verbose=-1))
    )
    yield errors_beside("Error", errors, peer_errors, "LightGBM")
    yield compared_over("`predict`", names, times, peer_times, "LightGBM")
    slower = [
        name for name, *pair in zip(names, times, peer_times, strict=True) if pair[0] > pair[1]
    ]
    yield Figure("Tables on which `predict` is slower", str(len(slower)), result=", ".join(slower))
    duration, memory = process(_WIDE)
    yield Figure("A process that fits 200 × 20,000", f"{show(duration)}, {memory:,.0f} MB")
