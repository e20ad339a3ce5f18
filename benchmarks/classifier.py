"""`BayesClassifier` beside a tuned SVM, a forest and boosted trees: error, log loss and time."""

import json
import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
from harness import (
    TABLES,
    Figure,
    compared_over,
    error_ratios,
    errors_beside,
    gaussian_rows,
    geometric_mean,
    peak_megabytes,
    public_table,
    seconds,
    show,
    table_names,
)
from lightgbm import LGBMClassifier
from other_tables import other_tables
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from bayesproj import BayesClassifier, BayesProjection

TITLE = "The classifier"
METHOD = (
    "`BayesClassifier` on 17 public tables with fixed test sets, which guided its defaults, and on "
    "seven others that did not. The peers' errors on the 17 are recorded. A 300-tree forest and "
    "LightGBM run on both cores for the log losses and times."
)

RECORDED = {"svm": "tuned SVM", "forest": "forest", "boosting": "boosting", "best": "best peer"}
FOREST = RandomForestClassifier(300, n_jobs=-1, random_state=0)
# Without a penalty, LightGBM diverges on tables with small classes.
RIVALS = {"forest": FOREST, "LightGBM": LGBMClassifier(reg_lambda=1, n_jobs=-1, verbose=-1)}
LARGE = 1_000_000, 100, 16


class Scores(NamedTuple):
    error: np.ndarray
    log_loss: np.ndarray
    fit: np.ndarray
    predict: np.ndarray


def scores(model, tables):
    found = []
    for X, y, X_test, y_test in tables:
        fit = seconds(partial(model.fit, X, y), budget=0.2)
        loss = log_loss(y_test, model.predict_proba(X_test), labels=model.classes_)
        predict = seconds(partial(model.predict, X_test), budget=0.1)
        found.append((1 - model.score(X_test, y_test), loss, fit, predict))
    return Scores(*np.transpose(found))


def errors(model, tables):
    return np.array([1 - model.fit(X, y).score(*test) for X, y, *test in tables])


def beside_recorded(names, ours):
    recorded = json.loads((TABLES / "classifiers.json").read_text())
    peers = [{peer: found["error"] for peer, found in recorded[name].items()} for name in names]
    for peer, title in RECORDED.items():
        theirs = [min(each.values()) if peer == "best" else each[peer] for each in peers]
        yield errors_beside("Error", ours, theirs, title)


def beside_linear(names, tables, ours):
    linear, sizes = errors(BayesProjection(), tables), np.array([len(t[-1]) for t in tables])
    share = np.maximum(linear, 1 / sizes)  # a test set without mistakes is not free of doubt
    gaps = (ours - linear) / np.sqrt(share * (1 - share) / sizes)
    worst = gaps.argmax()
    return Figure(
        f"Error at worst ({names[worst]})",
        f"{ours[worst]:.1%}",
        f"{linear[worst]:.1%} (`BayesProjection()`)",
        f"{gaps[worst]:+.1f} standard errors",
    )


def beside_rivals(names, tables, ours):
    def means(losses):
        return f"{losses.mean():.3f}, {geometric_mean(losses):.3f}"

    rivals = {name: scores(model, tables) for name, model in RIVALS.items()}
    theirs = "; ".join(f"{means(found.log_loss)} ({name})" for name, found in rivals.items())
    yield Figure("Log loss: mean, geometric mean", means(ours.log_loss), theirs)
    for job in "fit", "predict":
        for name, found in rivals.items():
            yield compared_over(f"`{job}`", names, getattr(ours, job), getattr(found, job), name)
    yield Figure(f"Longest `fit` ({names[ours.fit.argmax()]})", show(ours.fit.max()))


def on_other_tables():
    tables = list(other_tables())
    ours = errors(BayesClassifier(), tables)
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    prepare = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )

    def svm_error(table):
        grid = {"C": [1, 30, 1000], "gamma": np.array([0.03, 0.2, 1, 5]) / table[0].shape[1]}
        return errors(make_pipeline(prepare, GridSearchCV(SVC(), grid, cv=3)), [table])[0]

    for peer, theirs in {
        "tuned SVM": [svm_error(table) for table in tables],
        "forest": errors(make_pipeline(prepare, FOREST), tables),
    }.items():
        figure = errors_beside("Error, seven others", ours, theirs, peer)
        # Among so few tables, one lopsided result moves the mean.
        median = np.median(error_ratios(ours, theirs))
        yield figure._replace(result=f"{figure.result}; median {median:.2f}")


def large():
    fit = partial(BayesClassifier().fit, *gaussian_rows(*LARGE))
    cost = f"{show(seconds(fit))}, {peak_megabytes(fit):.0f} MB"
    return Figure("`fit`, {:,} × {}, {} classes".format(*LARGE), cost)


def run():
    warnings.simplefilter("ignore")
    names = table_names()
    tables = [public_table(name) for name in names]
    ours = scores(BayesClassifier(), tables)
    yield from beside_recorded(names, ours.error)
    yield beside_linear(names, tables, ours.error)
    yield from on_other_tables()
    yield from beside_rivals(names, tables, ours)
    yield large()
