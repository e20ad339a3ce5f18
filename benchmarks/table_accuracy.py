"""Test error on a few linear axes of real tables, beside the other linear reductions."""

import json
import sys
import warnings
from importlib import import_module

import numpy as np
from harness import REAL_DATA, TABLES, compared_over, errors_beside, public_table, seconds
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bayesproj import BayesProjection

TITLE = "A few linear axes"
METHOD = (
    "`BayesProjection` on 15 of the tables, at two to four values of k each. The peers' errors are "
    "recorded: PCA, PLS, LDA, shrunk LDA, NCA and tuned SQFA, on standardised features. *Axes* "
    "puts their plain quadratic classifier on our axes too."
)

PEERS = {"lda": "LDA", "nca": "NCA", "sqfa": "SQFA", "best": "best peer"}


def measured(name, k, qda_error):
    """The errors of the axes, of `predict` and of subclasses, then our time to fit and LDA's."""
    X, y, X_test, y_test = public_table(name)
    model = BayesProjection(k)
    our_time = seconds(lambda: model.fit(X, y), budget=0.2)
    return (
        qda_error(model.transform(X), y, model.transform(X_test), y_test),
        1 - model.score(X_test, y_test),
        1 - BayesProjection(k, n_subclasses="auto").fit(X, y).score(X_test, y_test),
        our_time,
        seconds(lambda: LinearDiscriminantAnalysis().fit(X, y), budget=0.05),
    )


def run():
    warnings.simplefilter("ignore")
    sys.path.append(str(REAL_DATA.parent / "tools"))
    qda_error = import_module("judge").qda_error  # the one that the peers were scored by
    recorded = json.loads((TABLES / "peers.json").read_text())
    peers = [{peer: found["error"] for peer, found in cell.items()} for cell in recorded.values()]
    theirs = {peer: [cell[peer] for cell in peers] for peer in peers[0]}
    theirs["best"] = [min(cell.values()) for cell in peers]
    names, sizes = zip(*(cell.split(":") for cell in recorded), strict=True)
    axes, plain, mixtures, *times = np.transpose(
        [measured(name, int(k), qda_error) for name, k in zip(names, sizes, strict=True)]
    )
    for peer, title in PEERS.items():
        yield errors_beside("Axes", axes, theirs[peer], title)
    yield errors_beside("`predict`", plain, theirs["lda"], "LDA")
    yield errors_beside('With `n_subclasses="auto"`', mixtures, theirs["lda"], "LDA")
    yield compared_over("`fit`", names, *times, "LDA")
