"""The classifier on spectra and omics, beside tuned PLS-DA and shrunk LDA, and after a drift."""

import json
import sys
import warnings
from functools import partial
from importlib import import_module

import numpy as np
from harness import REAL_DATA, Figure, compared_over, geometric_mean, seconds

from bayesproj import BayesClassifier

TITLE = "Spectra and omics"
METHOD = (
    "Ten public sets, each in five folds of whole specimens. The peers choose their preprocessing, "
    "scaling and size or ridge by five inner folds. Two points are added to each error before the "
    "ratios are taken, since the sets are small. The drift multiplies each test spectrum by 1.02 "
    "and adds 0.005."
)

SETS = REAL_DATA / "spectra"
PEERS = {"pls": "tuned PLS-DA", "lda": "tuned shrunk LDA"}
FLOOR = 0.02


def _errors(X, y, groups, folds):
    """The cross-validated error on the rows as they are, and after the drift."""
    wrong = np.zeros(2)
    for test in (folds == fold for fold in np.unique(folds)):
        model = BayesClassifier().fit(X[~test], y[~test], groups=groups[~test])
        wrong += [
            np.sum(model.predict(new) != y[test]) for new in (X[test], 1.02 * X[test] + 0.005)
        ]
    return wrong / len(y)


def run():
    warnings.simplefilter("ignore", UserWarning)
    sys.path.append(str(REAL_DATA.parent / "tools"))
    scoreboard = import_module("spectra_scoreboard")  # it holds the peers
    theirs = json.loads((SETS / "peers.json").read_text())
    clean, drifted, our_times, their_times = {}, {}, [], []
    for name in theirs:
        saved = np.load(SETS / f"{name}.npz")
        X, y, groups, folds = saved["X"].astype(float), saved["y"], saved["groups"], saved["fold"]
        clean[name], drifted[name] = _errors(X, y, groups, folds)
        train, test = np.flatnonzero(folds != 0), np.flatnonzero(folds == 0)
        fit = partial(BayesClassifier().fit, X[train], y[train], groups=groups[train])
        tune = partial(scoreboard.peer, scoreboard.pls, name, X, y, groups, train, test)
        our_times.append(seconds(fit, 0.5))
        their_times.append(seconds(tune, 0.5))
    for peer, title in PEERS.items():
        ours, errors = np.array([(clean[name], theirs[name][peer]) for name in theirs]).T
        ratio = geometric_mean((ours + FLOOR) / (errors + FLOOR))
        yield Figure(
            "Error", f"{ours.mean():.1%}", f"{errors.mean():.1%} ({title})", f"ratio {ratio:.2f}"
        )
    for name in (name for name in theirs if name.endswith(("nir", "ftir"))):
        yield Figure(
            f"Error after drift, {name}", f"{drifted[name]:.1%}", f"{clean[name]:.1%} (before)"
        )
    yield compared_over("`fit`", list(theirs), our_times, their_times, PEERS["pls"])
