"""Band selection beside scikit-learn's wrapper, and how often its search finds the best subset."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
from harness import REAL_DATA, Figure, compared_over, errors_beside, public_table, seconds
from sklearn.base import clone
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayesproj import BayesSelector
from bayesproj.selection.candidates import possible_runs
from bayesproj.selection.fit import SubsetSearch
from bayesproj.selection.settings import SelectionSettings
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import make_splits

TITLE = "Band selection"
METHOD = (
    "`BayesSelector` chooses five features, on five of the measurement tables and on the numeric "
    "columns of every ordinary table that has eight or more. The wrapper is scikit-learn's forward "
    "`SequentialFeatureSelector` around QDA. The last row scores every subset of 100 random "
    "problems by the search's own objective."
)
MEASUREMENTS = ("landsat", "sonar", "vehicle", "wdbc", "segment")
N_PROBLEMS, N_FEATURES, SIZE = 100, 12, 4


def ordinary_tables():
    """Each one's name, and its complete rows on its numeric columns, in classes of 20 or more."""
    for path in sorted((REAL_DATA / "wide").glob("*.parquet")):
        table = pd.read_parquet(path).iloc[:4500]
        y, test = table.pop("label").cat.codes.to_numpy(), table.pop("fold").to_numpy() == 0
        table = table.select_dtypes("number").astype(float)
        X = table.loc[:, (table.isna().mean() < 0.05) & (table.nunique() > 1)].to_numpy()
        kept = np.isfinite(X).all(axis=1) & (np.bincount(y)[y] >= 20)
        if X.shape[1] >= 8:
            yield path.stem, (X[kept & ~test], y[kept & ~test], X[kept & test], y[kept & test])


def measured(X, y, X_test, y_test):
    """The errors of our model, of our bands under QDA and of the wrapper, then the two times."""
    ours, qda = BayesSelector(5), QuadraticDiscriminantAnalysis(reg_param=1e-6, tol=1e-12)
    wrapper = SequentialFeatureSelector(qda, n_features_to_select=5)
    peer, alike = (make_pipeline(StandardScaler(), *steps, clone(qda)) for steps in ([wrapper], []))
    times = [seconds(lambda model=model: model.fit(X, y), budget=0.2) for model in (ours, peer)]
    bands = alike.fit(ours.transform(X), y).score(ours.transform(X_test), y_test)
    return 1 - ours.score(X_test, y_test), 1 - bands, 1 - peer.score(X_test, y_test), *times


def problem(seed):
    rng = np.random.default_rng(seed)
    n_classes = 2 + seed % 3
    shared = rng.normal(size=(N_FEATURES, N_FEATURES))
    parts = [
        rng.normal(size=(100, N_FEATURES)) @ (shared + 0.5 * rng.normal(size=shared.shape))
        + rng.normal(size=N_FEATURES)
        for _ in range(n_classes)
    ]
    return Rows.checked(np.vstack(parts), np.repeat(np.arange(n_classes), 100))


def finds_the_best(rows):
    summary, runs = Summary.of(rows), possible_runs(rows, SelectionSettings(SIZE))
    search = SubsetSearch(rows, runs, splits := make_splits(summary), summary.priors)
    search.grow_to(SIZE)
    search.finish(SIZE)
    every = np.array(list(combinations(range(N_FEATURES), SIZE)))
    fits = search.loss.fit(np.full(len(every), len(splits)), every, search.shrinkage)
    return search.loss.values(search.leaders)[0] <= search.loss.values(fits).min() * (1 + 1e-4)


def run():
    warnings.simplefilter("ignore")
    measurements = {name: public_table(name) for name in MEASUREMENTS}
    for group, tables in ("measurement", measurements), ("ordinary", dict(ordinary_tables())):
        ours, bands, theirs, *times = np.transpose([measured(*each) for each in tables.values()])
        yield compared_over(f"`fit`, {len(tables)} {group} tables", list(tables), *times, "wrapper")
        yield errors_beside("Error", ours, theirs, "wrapper")
        yield errors_beside("Our bands under QDA", bands, theirs, "wrapper")
    found = np.mean([finds_the_best(problem(seed)) for seed in range(N_PROBLEMS)])
    yield Figure(f"Finds the best {SIZE} of {N_FEATURES}", f"{found:.1%}")
