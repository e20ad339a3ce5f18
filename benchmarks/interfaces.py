"""The public calls that no other suite times, cold and warm, and nested parallelism."""

import tempfile
from pathlib import Path

import joblib
from harness import COMMAND, ROOT, Figure, gaussian_rows, process, race, seconds, show
from peers import lda, lda_then_qda
from sklearn.model_selection import GridSearchCV

from bayesproj import BayesProjection, BayesSelector, ClassStatistics, load

TITLE = "Other calls, cold and warm"
METHOD = (
    "Warm calls use 300,000 rows of 40 features and 9 classes, with k = 5. Cold ones are the best "
    "of three new processes; the commands read the Landsat example."
)

LANDSAT = ROOT / "examples" / "landsat.csv"


def warm(folder):
    X, y = gaussian_rows(300_000, 40, 9, seed=2)
    model, peer = BayesProjection(5).fit(X, y), lda_then_qda(X, y, 5)
    selector = BayesSelector(5).fit(X, y)
    for job, ours, name, theirs in (
        ("`transform`", model.transform, "LDA", peer[0].transform),
        ("`predict_proba`", model.predict_proba, "LDA then QDA", peer.predict_proba),
        ("`BayesSelector.predict`", selector.predict, "LDA then QDA", peer.predict),
    ):
        yield race(job, lambda f=ours: f(X), {name: lambda f=theirs: f(X)})
    fit_lda = {"LDA, eigen": lambda: lda().fit(X, y)}
    yield race('`fit`, `n_components="auto"`', lambda: BayesProjection().fit(X, y), fit_lda)
    yield race(
        "`partial_fit` and the search", lambda: BayesProjection(5).partial_fit(X, y).model_, fit_lda
    )
    statistics = ClassStatistics.from_data(X, y)
    joblib.dump(peer, folder / "peer.joblib")
    for job, call in {
        "Merging statistics": lambda: statistics + statistics,
        "`save`": lambda: model.save(folder / "model.json"),
        "`load`": lambda: load(folder / "model.json"),
    }.items():
        yield Figure(job, show(seconds(call, 0.3)))

    def search(n_jobs):
        grid = {"n_components": [2, 4, 6, 8]}
        return lambda: GridSearchCV(model, grid, cv=2, n_jobs=n_jobs, refit=False).fit(X, y)

    search(2)()  # starts the workers
    yield race("`GridSearchCV(n_jobs=2)`", search(2), {"`n_jobs=1`": search(1)}, "1×")


def cold(folder):
    row = "numpy.zeros((1, 40))"
    ours = process(
        f"import numpy, bayesproj; bayesproj.load('{folder}/model.json').predict({row})", runs=3
    )[0]
    theirs = process(
        f"import numpy, joblib; joblib.load('{folder}/peer.joblib').predict({row})", runs=3
    )[0]
    beside = f"{show(theirs)} (LDA then QDA, joblib)"
    yield Figure(
        "Cold: load a model and predict", show(ours), beside, f"{theirs / ours:.3g}× as fast"
    )
    model, labelled = folder / "landsat.json", (LANDSAT, "--label", "class")
    for name, arguments in {
        "fit": (*labelled, "-o", model),
        "transform": (model, LANDSAT, "-o", folder / "axes.csv"),
        "evaluate": (model, *labelled),
        "inspect": labelled,
        "separability": labelled,
        "select": labelled,
    }.items():
        duration = process(COMMAND, name, *arguments, runs=3)[0]
        yield Figure(f"Cold: `bayesproj {name}`, default options", show(duration))


def run():
    with tempfile.TemporaryDirectory() as folder:
        yield from warm(Path(folder))
        yield from cold(Path(folder))
