"""How well typicality finds a class that was never taught, and what rejection costs."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
from harness import REAL_DATA, Figure, gaussian_rows, seconds, show
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import StandardScaler

from bayesproj import BayesProjection

TITLE = "Typicality and rejection"
METHOD = (
    "On each public table of three or more classes, each of the first three classes is left out of "
    "training in turn, and the test rows are ranked. The peers have default settings, and the "
    "better of raw and standardised features. Genuine rows are the test rows of all 17 tables; "
    "those of vowel come from new speakers, which the fit is not told, and lie far above the level."
)

#: Typicality does not depend on the axes, so the quickest fit will do.
QUICK = {"criterion": "bhattacharyya", "pooling": 1, "ridge": 0.01, "refinement": 0}
PEERS = {
    "LocalOutlierFactor": lambda: LocalOutlierFactor(novelty=True),
    "IsolationForest": lambda: IsolationForest(random_state=0),
}


def _areas(X, y, X_test, y_test):
    """The area under the ROC curve for each class left out: ours, then each peer's two."""
    thinning = slice(None, None, -(-len(X_test) // 1000))
    X_test, y_test = X_test[thinning], y_test[thinning]
    for left_out in np.unique(y)[:3]:
        taught = y != left_out
        scores = [BayesProjection(1, **QUICK).fit(X[taught], y[taught]).typicality(X_test)]
        for peer in PEERS.values():
            for scale in (np.asarray, StandardScaler().fit(X[taught]).transform):
                scores.append(peer().fit(scale(X[taught])).score_samples(scale(X_test)))
        yield [roc_auc_score(y_test != left_out, score) for score in scores]


def _real_tables():
    areas, unlabelled, below = [], [], []
    for path in sorted((REAL_DATA / "tables").glob("*.npz")):
        table = np.load(path)
        X, y, test = table["X"].astype(float), table["y"], table["test"]
        model = BayesProjection(1, **QUICK).fit(X[~test], y[~test]).model_
        decisions = model.decide(X[test], typicality=True)
        unlabelled.append(np.mean(decisions.codes >= len(model.classes_)))
        below.append(np.mean(decisions.typicality < 0.05))
        if len(model.classes_) > 2:
            areas.append(np.mean([*_areas(X[~test], y[~test], X[test], y[test])], axis=0))
    ours, *theirs = np.transpose(areas)
    for name, pair in zip(PEERS, np.reshape(theirs, (len(PEERS), 2, -1)), strict=True):
        peer = max(pair, key=np.mean)
        wins = f"better on {np.sum(ours > peer)} of {len(ours)} tables"
        job = "Area under the ROC curve, for the class left out"
        yield Figure(job, f"{ours.mean():.3f}", f"{peer.mean():.3f} ({name})", wins)
    yield Figure(
        "Genuine rows unlabelled by default",
        f"{np.mean(unlabelled):.2%}",
        result=f"at most {max(unlabelled):.2%} on any table",
    )
    yield Figure(
        "Genuine rows with typicality below 0.05",
        f"{np.median(below):.1%} in the median",
        result=f"{min(below):.1%} to {max(below):.1%}",
    )


def _overhead(n_bands, k):
    X, y = gaussian_rows(2**22 // n_bands, n_bands, 8)
    X = np.asfortranarray(300 * X + 5000, np.uint16)
    model = BayesProjection(k, **QUICK).fit(X[:5000], y[:5000]).model_
    ours = seconds(lambda: model.decide(X), 0.5)
    plain = seconds(lambda: model.decide(X, reject=None), 0.5)
    job = f"Default rejection of {len(X):,} pixels in memory, {n_bands} bands on {k} axes"
    return Figure(job, show(ours), f"{show(plain)} (no rejection)", f"{ours / plain:.2f}× as long")


def _file_size():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        BayesProjection(2, **QUICK).fit(*gaussian_rows(300, 20_000, 3)).save(path)
        return Figure(
            "Model file, 300 rows of 20,000 features", f"{path.stat().st_size / 1e6:.0f} MB"
        )


def run():
    warnings.simplefilter("ignore", UserWarning)
    yield from _real_tables()
    yield from (_overhead(*shape) for shape in ((10, 10), (10, 4), (200, 15)))
    yield _file_size()
