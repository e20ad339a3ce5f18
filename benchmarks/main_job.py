"""Fitting and predicting with linear axes, from iris to a million rows."""

from functools import partial

from harness import compared, gaussian_rows, peak_megabytes, race, seconds
from peers import lda, lda_then_qda
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_limits

from bayesproj import BayesClassifier, BayesProjection

TITLE = "Fitting and predicting"
METHOD = (
    "`BayesProjection` unless the row says otherwise, on overlapping Gaussians with correlated "
    "features. A shape is rows × features, classes. LDA has its fastest solver, and tunes nothing."
)

LARGE, MEDIUM = (1_000_000, 100, 16), (300_000, 40, 9)
MANY_CLASSES, WIDE = (100_000, 64, 200), (200, 20_000, 4)
#: Fits of a second or more.
LONG_FITS = {
    "k = 32": (BayesProjection(32), MANY_CLASSES),
    "k = 3": (BayesProjection(3), (100_000, 500, 4)),
    "`BayesClassifier`": (BayesClassifier(), (20_000, 100, 26)),
}


def named(shape):
    return "{:,} × {:,}, {}".format(*shape)


def with_memory(job, ours, peer, theirs):
    return compared(job, seconds(ours), seconds(theirs), peer, peak_megabytes(ours))


def large():
    X, y = gaussian_rows(*LARGE)
    model, peer = BayesProjection(8), lda_then_qda(X[:100_000], y[:100_000], 8)
    job = f"`fit`, {named(LARGE)}, k = 8"
    yield with_memory(job, partial(model.fit, X, y), "LDA", partial(lda().fit, X, y))
    for method in "predict", "predict_proba":
        ours, theirs = (partial(getattr(each, method), X) for each in (model, peer))
        yield with_memory(f"`{method}`", ours, "LDA then QDA", theirs)
    for job, method, rows in ("`transform`", "transform", X), ("One row", "predict", X[:1]):
        ours, theirs = (partial(getattr(each, method), rows) for each in (model, peer[0]))
        yield race(job, ours, "LDA", theirs)


def other_fits():
    for name, rows, k, peer in (
        ("iris", load_iris(return_X_y=True), 2, lda()),
        (named(MANY_CLASSES), gaussian_rows(*MANY_CLASSES), 32, lda()),
        (named(WIDE), gaussian_rows(*WIDE), 3, LinearDiscriminantAnalysis()),
    ):
        ours, theirs = partial(BayesProjection(k).fit, *rows), partial(peer.fit, *rows)
        yield race(f"`fit`, {name}, k = {k}", ours, "LDA", theirs)
    rows = gaussian_rows(*MEDIUM, seed=2)
    auto = BayesProjection("auto")
    duration = seconds(partial(auto.fit, *rows), budget=2)
    for job, k in (f'`fit`, {named(MEDIUM)}, `"auto"`', 5), ("The same", auto.n_components_):
        given = seconds(partial(BayesProjection(k).fit, *rows), budget=2)
        yield compared(
            job, duration, given, f"k = {k}" + ", its choice" * (k == auto.n_components_)
        )


def second_core():
    for name, (model, shape) in LONG_FITS.items():
        fit = partial(model.fit, *gaussian_rows(*shape))
        both = seconds(fit)
        with threadpool_limits(1):
            one = seconds(fit)
        yield compared(f"`fit`, {named(shape)}, {name}", both, one, "one core")


def run():
    for part in large, other_fits, second_core:
        yield from part()
