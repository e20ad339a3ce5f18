"""Band selection beside scikit-learn's wrapper, on real tables."""

import time
import warnings

import numpy as np
from harness import REAL_DATA, Figure, seconds, show
from sklearn.base import clone
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayesproj import BayesSelector

TITLE = "Band selection"
METHOD = (
    "Test error and fitting time of `BayesSelector`, whose time includes its held-out curve and "
    "near-equivalents. The peer is scikit-learn's forward `SequentialFeatureSelector` around QDA "
    "(`reg_param=1e-6`), with 5 folds, on standardised features. QDA refuses a class with fewer "
    "rows than features, so at 10 bands it trains without indian_pines' smallest (10 rows). "
    "Part of our gain is the classifier's subclasses, so the last rows put our bands under the "
    "peer's QDA."
)
TABLES = ("indian_pines", "landsat", "spambase", "optdigits")
OTHER_TABLES = ("sonar", "vehicle", "wdbc", "segment", "waveform", "ring", "pendigits")


def compare(name, size):
    """Our error and time, the peer's, and the error of the peer's QDA on our bands."""
    table = np.load(REAL_DATA / "tables" / f"{name}.npz")
    X, y, test = table["X"].astype(float), table["y"], table["test"]
    training, testing = (X[~test], y[~test]), (X[test], y[test])
    ours = BayesSelector(size)
    our_time = seconds(lambda: ours.fit(*training), budget=0.5)
    qda = QuadraticDiscriminantAnalysis(reg_param=1e-6, tol=1e-12)
    wrapper = SequentialFeatureSelector(qda, n_features_to_select=size)
    large = np.bincount(training[1])[training[1]] * 0.8 > size
    start = time.perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peer = make_pipeline(StandardScaler(), wrapper, qda)
        peer.fit(training[0][large], training[1][large])
    their_time = time.perf_counter() - start
    alike = make_pipeline(StandardScaler(), clone(qda))
    alike.fit(ours.transform(training[0][large]), training[1][large])
    bands_alone = 1 - alike.score(ours.transform(testing[0]), testing[1])
    return 1 - ours.score(*testing), our_time, 1 - peer.score(*testing), their_time, bands_alone


def mean_figure(job, results, target=""):
    ours, our_time, theirs, their_time, _ = np.exp(np.log(results).mean(axis=0))
    result = f"{ours / theirs:.2f} of its error, {their_time / our_time:.3g}× as fast"
    return Figure(job, f"{ours:.3f}", f"{theirs:.3f}", result, target)


def run():
    if not REAL_DATA.exists():
        return
    results = []
    for name in TABLES:
        for size in (5, 10):
            results.append(compare(name, size))
            ours, our_time, theirs, their_time, _ = results[-1]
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
    for job, part in (
        ("the four, 5", results[::2]),
        ("the four, 10", results[1::2]),
        ("the others, 5", others),
    ):
        _, _, theirs, _, ours = np.exp(np.log(part).mean(axis=0))
        result = f"{ours / theirs:.2f} of its error"
        yield Figure(
            f"Our bands under its QDA: {job} features", f"{ours:.3f}", f"{theirs:.3f}", result
        )
