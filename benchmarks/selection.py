"""Band selection beside scikit-learn's wrapper, on real tables and on awkward shapes."""

import time
import warnings

import numpy as np
from harness import REAL_DATA, Figure, gaussian_rows, peak_megabytes, seconds, show
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayesproj import BayesSelector

TITLE = "Band selection"
METHOD = (
    "Test error and fitting time of `BayesSelector`, whose time includes its held-out curve and "
    "near-equivalents. The peer is scikit-learn's forward `SequentialFeatureSelector` around QDA "
    "(`reg_param=1e-6`), with 5 folds, on standardised features."
)
TABLES = ("indian_pines", "landsat", "spambase", "optdigits")
OTHER_TABLES = ("sonar", "vehicle", "wdbc", "segment", "waveform", "ring", "pendigits")
SHAPES = ((30, 1841, 3), (200, 20_000, 2), (4000, 100, 200), (1_000_000, 50, 8))


def compare(name, size):
    """Our error and time, then the peer's."""
    table = np.load(REAL_DATA / "tables" / f"{name}.npz")
    X, y, test = table["X"].astype(float), table["y"], table["test"]
    training, testing = (X[~test], y[~test]), (X[test], y[test])
    ours = BayesSelector(size)
    our_time = seconds(lambda: ours.fit(*training), budget=0.5)
    qda = QuadraticDiscriminantAnalysis(reg_param=1e-6, tol=1e-12)
    wrapper = SequentialFeatureSelector(qda, n_features_to_select=size)
    start = time.perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peer = make_pipeline(StandardScaler(), wrapper, qda).fit(*training)
    their_time = time.perf_counter() - start
    return 1 - ours.score(*testing), our_time, 1 - peer.score(*testing), their_time


def mean_figure(job, results, target=""):
    ours, our_time, theirs, their_time = np.exp(np.log(results).mean(axis=0))
    result = f"{ours / theirs:.2f} of its error, {their_time / our_time:.3g}× as fast"
    return Figure(job, f"{ours:.3f}", f"{theirs:.3f}", result, target)


def real_tables():
    results = []
    for name in TABLES:
        for size in (5, 10):
            results.append(compare(name, size))
            ours, our_time, theirs, their_time = results[-1]
            yield Figure(
                f"{name}, {size} features",
                f"{ours:.3f} in {show(our_time)}",
                f"{theirs:.3f} in {show(their_time)}",
                f"{their_time / our_time:.3g}× as fast",
                "20× as fast" if name == "indian_pines" else "",
            )
    for size, part in ((5, results[::2]), (10, results[1::2])):
        yield mean_figure(f"Geometric mean of the four, {size} features", part, "no more error")
    others = [compare(name, 5) for name in OTHER_TABLES]
    yield mean_figure(f"Geometric mean of {len(others)} other tables, 5 features", others)


def run():
    if REAL_DATA.exists():
        yield from real_tables()
    for shape in SHAPES:
        X, y = gaussian_rows(*shape)

        def fit(X=X, y=y):
            return BayesSelector(5).fit(X, y)

        yield Figure(
            "5 features of {:,} × {:,}, {} classes".format(*shape),
            f"{show(seconds(fit, budget=0.5))}, {peak_megabytes(fit):.0f} MB",
        )
