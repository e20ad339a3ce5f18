"""How well typicality finds a class that was never taught, and what rejection costs."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
from harness import Figure, gaussian_rows, public_table, table_names
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import StandardScaler

from bayesproj import BayesProjection

TITLE = "Typicality and rejection"
METHOD = (
    "On each table of three or more classes, each of the first three is left out of training in "
    "turn, and the test rows are ranked. The peers get the better of raw and standardised features."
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
    areas, unlabelled = [], []
    for name in table_names():
        X, y, X_test, y_test = public_table(name)
        model = BayesProjection(1, **QUICK).fit(X, y).model_
        decisions = model.decide(X_test)
        unlabelled.append(np.mean(decisions.codes >= len(model.classes_)))
        if len(model.classes_) > 2:
            areas.append(np.mean([*_areas(X, y, X_test, y_test)], axis=0))
    ours, *theirs = np.transpose(areas)
    for name, pair in zip(PEERS, np.reshape(theirs, (len(PEERS), 2, -1)), strict=True):
        peer = max(pair, key=np.mean)
        wins = f"better on {np.sum(ours > peer)} of {len(ours)} tables"
        yield Figure(
            "ROC area for that class", f"{ours.mean():.3f}", f"{peer.mean():.3f} ({name})", wins
        )
    yield Figure(
        "Genuine rows unlabelled by default",
        f"{np.mean(unlabelled):.2%}",
        result=f"at worst {max(unlabelled):.2%}",
    )


def _file_size():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        BayesProjection(2, **QUICK).fit(*gaussian_rows(300, 20_000, 3)).save(path)
        return Figure("Model file, 300 × 20,000", f"{path.stat().st_size / 1e6:.0f} MB")


def run():
    warnings.simplefilter("ignore", UserWarning)
    yield from _real_tables()
    yield _file_size()
