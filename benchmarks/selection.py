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
    "Test error and fitting time of five features. Our time includes the held-out curve and the "
    "near-equivalents. The peer is scikit-learn's forward `SequentialFeatureSelector` around QDA "
    "(`reg_param=1e-6`), with 5 folds, on standardised features. Part of our gain is the "
    "classifier's subclasses, so our bands are also put under the peer's QDA."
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
    start = time.perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peer = make_pipeline(StandardScaler(), wrapper, qda)
        peer.fit(*training)
    their_time = time.perf_counter() - start
    alike = make_pipeline(StandardScaler(), clone(qda))
    alike.fit(ours.transform(training[0]), training[1])
    bands_alone = 1 - alike.score(ours.transform(testing[0]), testing[1])
    return 1 - ours.score(*testing), our_time, 1 - peer.score(*testing), their_time, bands_alone


def mean_figure(job, results):
    ours, our_time, theirs, their_time, bands_alone = np.exp(np.log(results).mean(axis=0))
    return Figure(
        job,
        f"{ours:.3f} in {show(our_time)}; {bands_alone:.3f} under its QDA",
        f"{theirs:.3f} in {show(their_time)}",
        f"{ours / theirs:.2f} of its error, {their_time / our_time:.3g}× as fast",
    )


def run():
    if not REAL_DATA.exists():
        return
    results = {name: compare(name, 5) for name in TABLES + OTHER_TABLES}
    for job, names in (("the four", TABLES), (f"the {len(OTHER_TABLES)} others", OTHER_TABLES)):
        yield from (mean_figure(name, [results[name]]) for name in names)
        yield mean_figure(f"Geometric mean of {job}", [results[name] for name in names])
