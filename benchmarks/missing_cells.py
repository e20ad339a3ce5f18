"""Tables with gaps, beside the boosted trees that take them as they are."""

import numpy as np
from harness import REAL_DATA, Figure, process, seconds, show
from sklearn.ensemble import HistGradientBoostingClassifier

from bayesproj import BayesClassifier

TITLE = "Missing cells"
METHOD = (
    "A tenth of the cells of each public table is removed at random, in training and test rows. "
    "`BayesClassifier` and scikit-learn's `HistGradientBoostingClassifier` have their defaults. A "
    "ratio is the geometric mean of (our error + 0.005) / (theirs + 0.005), so below 1 is better."
)
_WIDE = """import time, numpy as np
from bayesproj import BayesClassifier
rng, y = np.random.default_rng(0), np.arange(200) % 2
X = rng.normal(size=(200, 20_000)) + 0.1 * y[:, None]
X[rng.random(X.shape) < 0.1] = np.nan
BayesClassifier().fit(X, y)"""


def with_gaps(path):
    """Training rows and labels, then test rows and labels."""
    saved = np.load(path)
    X, y, test = saved["X"].astype(float), saved["y"], saved["test"]
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    return X[~test], y[~test], X[test], y[test]


def measured(model, X, y, X_test, y_test):
    """The test error, and the time to predict the test rows."""
    error = np.mean(model.fit(X, y).predict(X_test) != y_test)
    return error, seconds(lambda: model.predict(X_test), budget=0.2)


def run():
    names, ours, theirs = [], [], []
    for path in sorted((REAL_DATA / "tables").glob("*.npz")):
        names.append(path.stem)
        ours.append(measured(BayesClassifier(), *with_gaps(path)))
        theirs.append(measured(HistGradientBoostingClassifier(random_state=0), *with_gaps(path)))
    (errors, times), (peer_errors, peer_times) = np.transpose(ours), np.transpose(theirs)
    ratios, speeds = (errors + 0.005) / (peer_errors + 0.005), peer_times / times
    worst, slowest = ratios.argmax(), speeds.argmin()
    yield Figure(
        f"Error on {len(names)} tables, to boosting's", f"{np.exp(np.log(ratios).mean()):.2f}"
    )
    yield Figure(f"At worst: {names[worst]}", f"{errors[worst]:.3f}", f"{peer_errors[worst]:.3f}")
    yield Figure("`predict`", "", "", f"{np.exp(np.log(speeds).mean()):.2g}× as fast")
    ratio = speeds[slowest]
    result = f"{ratio:.2g}× as fast" if ratio >= 1 else f"{1 / ratio:.2g}× slower"
    yield Figure(
        f"At worst: {names[slowest]}", show(times[slowest]), show(peer_times[slowest]), result
    )
    duration, memory = process(_WIDE)
    yield Figure("`fit` on 200 × 20,000, in a new process", f"{show(duration)}, {memory:.0f} MB")
