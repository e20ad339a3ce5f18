"""How well typicality finds a class that was never taught, and what rejection costs."""

import tempfile
import warnings
from itertools import product
from pathlib import Path

import numpy as np
from harness import REAL_DATA, Figure, gaussian_rows, public_table, table_names
from scipy.stats import chi2
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import StandardScaler

from bayesproj import BayesOneClass, BayesProjection

TITLE = "Typicality and rejection"
METHOD = (
    "On each table of three or more classes, each of the first three is left out of training in "
    "turn, and the test rows are ranked. The peers get the better of raw and standardised "
    "features. For one class, each class of 20 or more training rows in the ten sets of spectra "
    "and omics is learnt alone, on two folds. SIMCA is the data-driven kind, with the number of "
    "components and the scaling that give its best mean ROC area."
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


def _simca(X, X_test, n_components):
    """P-values by data-driven SIMCA (Pomerantsev and Rodionova, 2014)."""
    pca = PCA(n_components, random_state=0).fit(X)

    def distances(rows):
        scores = pca.transform(rows)
        residuals = rows - pca.inverse_transform(scores)
        return np.array([(scores**2 / pca.explained_variance_).sum(1), (residuals**2).sum(1)])

    means, variances = distances(X).mean(axis=1), distances(X).var(axis=1, ddof=1)
    freedom = np.maximum(np.round(2 * means**2 / variances), 1)
    total = freedom / means @ distances(X_test)
    return -total, chi2.sf(total, freedom.sum())


def _one_class_figures(X, groups, X_test, genuine):
    """ROC area, and shares of genuine rows accepted and others rejected: ours, then SIMCA's."""
    p_values = BayesOneClass().fit(X, groups=groups).typicality(X_test)
    results = [(p_values, p_values)]
    for scale in (np.asarray, StandardScaler().fit(X).transform):
        results += [_simca(scale(X), scale(X_test), count) for count in (2, 4, 8)]
    return [
        (roc_auc_score(genuine, score), np.mean(p[genuine] >= 0.05), np.mean(p[~genuine] < 0.05))
        for score, p in results
    ]


def _one_class():
    by_set = []
    for path in sorted((REAL_DATA / "spectra").glob("*.npz")):
        X, y, groups, folds = (np.load(path)[name] for name in ("X", "y", "groups", "fold"))
        X, found = X.astype(float), []
        for test, label in product((folds == 0, folds == 1), np.unique(y)):
            own, genuine = (y == label) & ~test, y[test] == label
            if own.sum() >= 20 and 0 < genuine.mean() < 1:
                found.append(_one_class_figures(X[own], groups[own], X[test], genuine))
        by_set += [np.mean(found, axis=0)] if found else []
    ours, *theirs = np.mean(by_set, axis=0)
    peer = max(theirs, key=lambda figures: figures[0])
    yield Figure("One class: ROC area", f"{ours[0]:.3f}", f"{peer[0]:.3f} (SIMCA)")
    for at, job in (1, "genuine rows accepted at the 5% level"), (2, "other rows rejected"):
        yield Figure(f"One class: {job}", f"{ours[at]:.1%}", f"{peer[at]:.1%} (SIMCA)")


def _file_size():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        BayesProjection(2, **QUICK).fit(*gaussian_rows(300, 20_000, 3)).save(path)
        return Figure("Model file, 300 × 20,000", f"{path.stat().st_size / 1e6:.0f} MB")


def run():
    warnings.simplefilter("ignore", UserWarning)
    yield from _real_tables()
    yield from _one_class()
    yield _file_size()
