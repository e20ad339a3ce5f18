"""`BayesClassifier` beside CatBoost, a forest and a tuned SVM: error, log loss and time."""

import json
import warnings
from functools import partial

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from harness import (
    REAL_DATA,
    TABLES,
    Figure,
    compared_over,
    errors_beside,
    geometric_mean,
    public_table,
    seconds,
    table_names,
)
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from bayesproj import BayesClassifier

TITLE = "The classifier"
METHOD = (
    "`BayesClassifier` on 39 ordinary public tables, on two large ones, and on 17 tables of "
    "measurements. All of them guided the defaults. The peers' errors and log losses are recorded. "
    "CatBoost and a 300-tree forest run on every core for the times, which leave out the tables "
    "where CatBoost's recorded fit took over 5 s. `predict` is timed on 100,000 rows."
)
PEERS = {"catboost": "CatBoost", "lightgbm": "LightGBM", "forest": "forest", "svm": "tuned SVM"}
N_PREDICTED = 100_000


def splits(collection, name):
    """Training rows and labels, then test rows and labels. Small tables have three such splits."""
    X = pd.read_parquet(REAL_DATA / collection / f"{name}.parquet")
    y, fold = X.pop("label").cat.codes.to_numpy(int), X.pop("fold").to_numpy()
    tests = [fold == held for held in range(3 if len(y) < 1500 else 1)]
    return [(X[~test], y[~test], X[test], y[test]) for test in tests]


def error_and_log_loss(parts):
    """Over the test rows of all parts. Labels are ranked, as the columns of probabilities are."""
    shares = np.vstack([BayesClassifier().fit(X, y).predict_proba(new) for X, y, new, _ in parts])
    y = np.concatenate([np.unique(y).searchsorted(truth) for _, y, _, truth in parts])
    own = np.maximum(shares[np.arange(len(y)), y], 1e-6)
    return np.mean(shares.argmax(axis=1) != y), -np.log(own).mean()


def forest(X):
    trees = RandomForestClassifier(300, n_jobs=-1, random_state=0)
    if not isinstance(X, pd.DataFrame):
        return trees
    numbers = SimpleImputer(strategy="median", add_indicator=True)
    levels = OneHotEncoder(handle_unknown="ignore", max_categories=64, sparse_output=False)
    columns = (numbers, make_column_selector(dtype_exclude="category"))
    return make_pipeline(make_column_transformer(columns, remainder=levels), trees)


def catboost(X):
    """With indicators of up to 16 levels and no combinations, which is several times faster."""
    levels = list(X.select_dtypes("category"))
    coded = FunctionTransformer(lambda X: X.assign(**{name: X[name].cat.codes for name in levels}))
    options = {"verbose": 0, "allow_writing_files": False, "one_hot_max_size": 16}
    trees = CatBoostClassifier(cat_features=levels, max_ctr_complexity=1, **options)
    return make_pipeline(coded, trees)


def times(make, table, n_rows=N_PREDICTED):
    """Seconds to fit and to predict. A slow peer is timed on fewer rows, and scaled up."""
    X, y, new, _ = table
    model, new = make(X), new.take(np.arange(n_rows) % len(new), axis=0)
    fit = seconds(partial(model.fit, X, y), budget=0.01)
    return fit, seconds(partial(model.predict, new), budget=0.15) * N_PREDICTED / n_rows


def speeds(title, tables, peers):
    ours = np.array([times(lambda _: BayesClassifier(), table) for table in tables.values()])
    for peer, make in peers.items():
        theirs = np.array([times(make, table, N_PREDICTED // 2) for table in tables.values()])
        for at, job in enumerate(("fit", "predict")):
            yield compared_over(f"{title}: `{job}`", list(tables), ours[:, at], theirs[:, at], peer)


def ordinary():
    recorded = json.loads((REAL_DATA / "wide" / "peers.json").read_text())
    tables = {name: splits("wide", name) for name in recorded}
    errors, losses = np.transpose([error_and_log_loss(parts) for parts in tables.values()])
    for peer, title in PEERS.items():
        theirs = [found[peer]["error"] for found in recorded.values()]
        yield errors_beside("Ordinary tables: error", errors, theirs, title)
    theirs = np.array([found["catboost"]["log_loss"] for found in recorded.values()])
    ratio = geometric_mean((losses + 0.02) / (theirs + 0.02))
    means = f"{losses.mean():.3f}", f"{theirs.mean():.3f} (CatBoost)"
    yield Figure("Ordinary tables: log loss", *means, f"ratio {ratio:.3f}")
    timed = {name: tables[name][0] for name in tables if recorded[name]["catboost"]["fit"] < 5}
    yield from speeds("Ordinary tables", timed, {"CatBoost": catboost, "forest": forest})


def large():
    recorded = json.loads((REAL_DATA / "large" / "peers.json").read_text())
    tables = {name: splits("large", name)[0] for name in recorded}
    for name, table in tables.items():
        ours, theirs = error_and_log_loss([table])[0], recorded[name]["lightgbm"]["error"]
        job = f"{name}, {len(table[0]):,} rows: error"
        yield Figure(job, f"{ours:.1%}", f"{theirs:.1%} (LightGBM)")
    yield from speeds("Large tables", tables, {"CatBoost": catboost, "forest": forest})


def measurements():
    recorded = json.loads((TABLES / "classifiers.json").read_text())
    tables = {name: public_table(name) for name in table_names()}
    errors = [error_and_log_loss([table])[0] for table in tables.values()]
    for peer in "forest", "svm":
        theirs = [recorded[name][peer]["error"] for name in tables]
        yield errors_beside("Measurements: error", errors, theirs, PEERS[peer])
    yield from speeds("Measurements", tables, {"forest": forest})


def run():
    warnings.simplefilter("ignore")
    for collection in ordinary, large, measurements:
        yield from collection()
