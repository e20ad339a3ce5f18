"""Batches and Dask: how time and memory grow with the rows, and the speed beside peers."""

from functools import partial

import dask.array as da
import dask.dataframe as dd
import pandas as pd
from harness import Figure, gaussian_rows, peak_megabytes, seconds, show

from bayesproj import BayesProjection

TITLE = "Batches and Dask"
METHOD = (
    "Ten million rows stand beside one million. They have 30 features and 8 classes, k is 4, and "
    "each batch or partition of 50,000 is made as it is read."
)

ROWS, FEATURES, CLASSES, K = 50_000, 30, 8, 4
MANY, FEW = 200, 20
NAMES = [f"x{column}" for column in range(FEATURES)]


def cost(call):
    return f"{show(seconds(call, budget=1))}, {peak_megabytes(call):.0f} MB"


def run():
    X, y = gaussian_rows(ROWS, FEATURES, CLASSES)
    model = BayesProjection(K).fit(X, y)

    def read(_):
        return pd.DataFrame(X, columns=NAMES).assign(label=y)

    def in_batches(count):
        estimator = BayesProjection(K)
        for _ in range(count):
            estimator.partial_fit(X.copy(), y)
        estimator.predict(X[:1])

    def fit_frame(count):
        frame = dd.from_map(read, range(count), meta=read(0)[:0])
        BayesProjection(K).fit(frame[NAMES], frame["label"])

    def predict_array(count):
        rows = da.map_blocks(X.copy, chunks=((ROWS,) * count, (FEATURES,)), meta=X[:0])
        model.predict(rows).max().compute()

    for name, job in {
        "`partial_fit`": in_batches,
        "`fit`, Dask frame": fit_frame,
        "`predict`, Dask array": predict_array,
    }.items():
        yield Figure(name, cost(partial(job, MANY)), cost(partial(job, FEW)))
