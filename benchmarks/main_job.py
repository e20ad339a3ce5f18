"""Statistics, fit and predict at the sizes for which there are targets."""

from pathlib import Path

from harness import Figure, gaussian_rows, peak_megabytes, process, race, seconds, show
from peers import fastest_fits, lda, lda_then_qda
from sklearn.datasets import load_iris

from bayesproj import BayesProjection, ClassStatistics

TITLE = "Fitting and predicting"
METHOD = (
    "Rows are drawn from overlapping Gaussians with correlated features, and fits use default "
    "settings. Memory on the million rows is what a call allocates beyond its input and output. "
    "For the last three shapes it is the peak of a whole new process, data included, and the time "
    "is that process's, start-up and making the data included."
)

_FIT = f"""
import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})
from harness import gaussian_rows
from bayesproj import BayesProjection
*shape, k = map(int, sys.argv[1:])
BayesProjection(k).fit(*gaussian_rows(*shape)).bayes_error_
"""


def million_rows():
    X, y = gaussian_rows(1_000_000, 100, 16)
    size = "1,000,000 × 100, 16 classes"

    def statistics():
        return ClassStatistics.from_data(X, y)

    yield race(f"Statistics, {size}", statistics, fastest_fits(X, y), "5×")
    yield race("The same, beside its floor", statistics, {"`X.T @ X`": lambda: X.T @ X})
    yield Figure("Its memory", f"{peak_megabytes(statistics):.0f} MB", target="200 MB")
    model, peer = BayesProjection(8), lda_then_qda(X, y, 8)
    yield race(
        "`fit`, k = 8", lambda: model.fit(X, y), {"LDA, eigen": lambda: lda().fit(X, y)}, "1.5×"
    )
    yield race(
        "`predict`", lambda: model.predict(X), {"LDA then QDA": lambda: peer.predict(X)}, "10×"
    )
    yield Figure(
        "Its memory", f"{peak_megabytes(lambda: model.predict(X)):.0f} MB", target="200 MB"
    )
    row = X[:1]
    yield race(
        "`predict`, one row",
        lambda: model.predict(row),
        {"LDA": lambda: peer[0].predict(row)},
        "1×",
    )


def run():
    yield from million_rows()
    X, y = load_iris(return_X_y=True)
    for k in (2, "auto"):
        duration = seconds(lambda k=k: BayesProjection(k).fit(X, y))
        yield Figure(f"`fit`, iris, k = {k}", show(duration), target="0.1 s")
    X, y = gaussian_rows(200, 20_000, 4)
    duration = seconds(lambda: BayesProjection(3).fit(X, y))
    yield Figure("`fit`, 200 × 20,000, 4 classes, k = 3", show(duration), target="3 s")
    for shape, target in (
        ((200, 20_000, 4, 3), "1 GB"),
        ((100_000, 256, 200, 16), "60 s, 2 GB"),
        ((200_000, 128, 1_000, 16), "4 GB"),
    ):
        duration, peak = process(_FIT, *shape)
        job = "A process that fits {:,} × {:,}, {:,} classes, k = {}".format(*shape)
        yield Figure(job, f"{show(duration)}, {peak:,.0f} MB", target=target)
