"""Batches and Dask: how time and memory grow with the rows, and the speed beside peers."""

from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from harness import Figure, gaussian_rows, peak_megabytes, race, seconds, show
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from bayesproj import BayesProjection, ClassStatistics

TITLE = "Batches and Dask"
METHOD = (
    "Batches and partitions hold 50,000 rows of 30 features and 8 classes, and k is 4. Each is "
    "made afresh when it is read, so the input is never in memory. Dask uses its threaded "
    "scheduler. Memory is the peak allocated through Python and NumPy. The Dask fits have fixed "
    "shrinkage and no refinement, so that the pass over the rows dominates."
)

ROWS, FEATURES, CLASSES, K = 50_000, 30, 8, 4
FEW, MANY = 20, 200
NAMES = [f"x{column}" for column in range(FEATURES)]
FIXED = {"pooling": 10, "ridge": 1e-3, "refinement": 0}


def run():
    X, y = gaussian_rows(ROWS, FEATURES, CLASSES)
    model = BayesProjection(K, **FIXED).fit(X, y)

    def arrays(count):
        rows = da.map_blocks(X.copy, chunks=((ROWS,) * count, (FEATURES,)), meta=X[:0])
        return rows, da.map_blocks(y.copy, chunks=((ROWS,) * count,), meta=y[:0])

    def read(_):
        return pd.DataFrame(X, columns=NAMES).assign(label=y)

    def in_batches(count):
        estimator = BayesProjection(K)
        for _ in range(count):
            estimator.partial_fit(X.copy(), y)
        estimator.predict(X[:1])

    def fit_array(count):
        BayesProjection(K, **FIXED).fit(*arrays(count))

    def fit_frame(count):
        frame = dd.from_map(read, range(count), meta=read(0)[:0])
        BayesProjection(K, **FIXED).fit(frame[NAMES], frame["label"])

    def predict_array(count):
        model.predict(arrays(count)[0]).max().compute()

    for name, job in {
        "`partial_fit`": in_batches,
        "`fit`, Dask array": fit_array,
        "`fit`, Dask data frame": fit_frame,
        "`predict`, Dask array": predict_array,
    }.items():
        yield from _growth(name, job)

    with threadpool_limits(1):  # as Dask advises; the peers would otherwise oversubscribe
        figures = list(_races(model, X, y, *arrays(2 * FEW)))
    yield from figures
    ours = ClassStatistics.from_data(da.from_array(X, 7000), y).covariances
    theirs = np.array([np.cov(X[y == label].T) for label in range(CLASSES)])
    gap = abs(ours - theirs).max() / abs(theirs).max()
    yield Figure("Dask's covariances against NumPy's", f"{gap:.0e} apart", target="1e-10")


def _races(model, X, y, rows, labels):
    size = f"{len(rows):,} rows"
    yield race(
        f"Statistics of a Dask array, {size}",
        lambda: ClassStatistics.from_data(rows, labels),
        {"Dask's `X.T @ X`": lambda: (rows.T @ rows).compute()},
    )
    lda = LinearDiscriminantAnalysis(n_components=K)
    peer = make_pipeline(lda, QuadraticDiscriminantAnalysis()).fit(X, y)
    yield race(
        f"`predict` on a Dask array, {size}",
        lambda: model.predict(rows).compute(),
        {"LDA then QDA": lambda: rows.map_blocks(peer.predict, drop_axis=1, meta=y[:0]).compute()},
        "5× as fast",
    )


def _growth(name, job):
    few, many = partial(job, FEW), partial(job, MANY)
    sizes = f"{MANY * ROWS:,} rows beside {FEW * ROWS:,}"
    short, long = seconds(few, 1.5), seconds(many, 3)
    yield Figure(
        f"Time of {name}: {sizes}", show(long), show(short), f"{long / short:.1f}×", "11× at most"
    )
    small, large = peak_megabytes(few), peak_megabytes(many)
    yield Figure(
        f"Memory of {name}: {sizes}",
        f"{large:.0f} MB",
        f"{small:.0f} MB",
        f"{large / small:.2f}×",
        "no growth",
    )
