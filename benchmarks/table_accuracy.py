"""Held-out error and fitting time on real tables, beside the other linear reductions."""

import importlib.util
import sys
import time
import warnings
from collections import defaultdict

import numpy as np
from harness import REAL_DATA, Figure, show
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.metrics import log_loss

from bayesproj import BayesProjection

TITLE = "Accuracy on real tables"
METHOD = (
    "Forty cells: 15 public tables (Landsat, letter, vowel, vehicle, Indian Pines, MNIST and "
    "others) at two to four values of k each, with fixed test sets. We fit raw features with "
    "default settings. The peers are PCA, PLS, LDA with and without shrinkage, NCA on at most "
    "2,500 rows, and SQFA with its noise tuned; they get standardised features, and are refitted "
    "in the same run (this needs `sqfa`). A ratio is the geometric mean over cells of (our error "
    "+ 0.005) / (theirs + 0.005), so below 1 is better. *Axes* puts one plain quadratic "
    'classifier on everyone\'s axes. *Mixtures* puts ours, with `n_subclasses="auto"`, on '
    "everyone's axes. These tables guided the design of the defaults, so expect a little less on "
    "others."
)

TOOLS = REAL_DATA.parent / "tools"
FLOOR = 0.005
NAMES = {"lda": "LDA", "nca": "NCA", "sqfa": "tuned SQFA", "best": "each cell's best peer"}


def _tool(name):
    spec = importlib.util.spec_from_file_location(f"scoreboard_{name}", TOOLS / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def _ours(found, judge, k, X, y, X_test, y_test):
    model, duration = _timed(BayesProjection(k).fit, X, y)
    found["time", "ours"].append(duration)
    found["axes", "ours"].append(
        judge.qda_error(model.transform(X), y, model.transform(X_test), y_test)
    )
    found["predict", "ours"].append(1 - model.score(X_test, y_test))
    found["log loss", "ours"].append(log_loss(y_test, model.predict_proba(X_test)))
    mixtures = BayesProjection(k, n_subclasses="auto").fit(X, y)
    found["mixtures", "ours"].append(1 - mixtures.score(X_test, y_test))


def _theirs(found, judge, peers, name, k, X, y, X_test, y_test):
    centre = X.mean(axis=0)
    scale = (X - centre).std() if name in peers.IMAGES else np.where(X.std(0) > 0, X.std(0), 1)
    X, X_test = (X - centre) / scale, (X_test - centre) / scale
    for peer, fit in peers.PEERS.items():
        axes, duration = _timed(fit, X, y, k)
        Z, Z_test = X @ axes, X_test @ axes
        found["time", peer].append(duration)
        found["axes", peer].append(judge.qda_error(Z, y, Z_test, y_test))
        if peer in NAMES:
            mixtures = BayesProjection(np.linalg.matrix_rank(Z), n_subclasses="auto").fit(Z, y)
            found["mixtures", peer].append(1 - mixtures.score(Z_test, y_test))
        if peer == "lda":
            plain = QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=1e-4, tol=0).fit(Z, y)
            found["log loss", peer].append(log_loss(y_test, plain.predict_proba(Z_test)))
    found["axes", "best"].append(min(found["axes", peer][-1] for peer in peers.PEERS))


def _mean(values):
    return float(np.exp(np.log(values).mean()))


def run():
    sys.path.append(str(TOOLS))
    judge, peers = _tool("judge"), _tool("peers")
    warnings.simplefilter("ignore")
    found = defaultdict(list)
    cells = list(judge.cells(judge.TABLES, []))
    for _, k, split in cells:
        _ours(found, judge, k, *split)
    for name, k, split in cells:
        _theirs(found, judge, peers, name, k, *split)

    def ratios(ours, theirs, peer, floor=FLOOR):
        return (np.array(found[ours, "ours"]) + floor) / (np.array(found[theirs, peer]) + floor)

    def figure(job, value, target=""):
        return Figure(job, f"{value:.3f}", target=target)

    for peer, target in zip(NAMES, ("0.68", "0.77", "0.82", "0.91"), strict=True):
        yield figure(f"Axes, to {NAMES[peer]}", _mean(ratios("axes", "axes", peer)), target)
    yield figure("Axes, worst cell, to LDA", ratios("axes", "axes", "lda").max(), "1.10")
    yield figure("`predict`, to LDA then QDA", _mean(ratios("predict", "axes", "lda")))
    subclasses = _mean(ratios("mixtures", "axes", "lda"))
    yield figure('`predict` with `n_subclasses="auto"`, to LDA then QDA', subclasses, "0.58")
    for peer in ("lda", "nca", "sqfa"):
        yield figure(f"Mixtures, to {NAMES[peer]}", _mean(ratios("mixtures", "mixtures", peer)))
    yield figure("Log loss, to LDA then QDA", _mean(ratios("log loss", "log loss", "lda", 0)), "1")
    ours = _mean(found["time", "ours"])
    for peer, target in (("sqfa", "4×"), ("nca", "6×"), ("lda", "")):
        theirs = _mean(found["time", peer])
        beside = f"{show(theirs)} ({NAMES[peer]})"
        yield Figure(
            "Time to fit, geometric mean",
            show(ours),
            beside,
            f"{theirs / ours:.3g}× as fast",
            target,
        )
    yield Figure("Time to fit, slowest cell", show(max(found["time", "ours"])), target="5 s")
