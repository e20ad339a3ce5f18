"""Statistics, fit and predict over shapes, types and layouts, beside peers and floors."""

import numpy as np
import pandas as pd
from harness import Figure, gaussian_rows, seconds, show
from peers import fastest_fits, lda, lda_then_qda
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bayesproj import BayesProjection, ClassStatistics

TITLE = "The sweep"
METHOD = (
    "Each shape is rows × features, classes, k. Statistics stand beside scikit-learn's fastest "
    "fit and `X.T @ X`; `predict` beside LDA then QDA, which has at most classes − 1 axes, and "
    "one read of X (its maximum); `fit` beside LDA's eigen solver, which tunes nothing. Floors "
    "use X's own type, except that uint8 products are made in float32. Targets hold from 100,000 "
    "rows, up to 26 classes and k = 8."
)

CELLS = (
    (100, 4, 2, 1, "float64", "C"),
    (3_000, 40, 5, 3, "float64", "frame"),
    (100_000, 4, 2, 1, "float64", "C"),
    (100_000, 12, 7, 4, "uint8", "F"),
    (100_000, 60, 26, 8, "float32", "C"),
    (100_000, 30, 3, 2, "float64", "frame"),
    (100_000, 500, 4, 3, "float64", "C"),
    (150_000, 200, 2, 8, "float32", "F"),
    (400_000, 48, 10, 5, "float64", "F"),
    (500_000, 150, 12, 8, "uint8", "C"),
    (2_000_000, 20, 26, 6, "float32", "frame"),
    (10_000_000, 4, 3, 2, "float32", "C"),
    (10_000_000, 8, 6, 3, "uint8", "C"),
    (100_000, 64, 200, 32, "float64", "C"),
    (300, 20_000, 3, 2, "float32", "C"),
)
BUDGET = 0.5


def make(n_rows, n_features, n_classes, dtype, layout):
    X, y = gaussian_rows(n_rows, n_features, n_classes, seed=1)
    if dtype == "uint8":
        X = (X * 20 + 128).clip(0, 255)
    X = X.astype(dtype, order="C" if layout == "C" else "F")
    frame = layout == "frame"
    return pd.DataFrame(X, columns=[f"x{i}" for i in range(n_features)]) if frame else X, y


def to_device(job, ours, peers, floor, target):
    our_time = seconds(ours, BUDGET)
    their_time, name = min((seconds(peer, BUDGET), name) for name, peer in peers.items())
    floor = f"; floor {show(seconds(floor, BUDGET / 2))}" if floor else ""
    speed = their_time / our_time
    result = f"{speed:.3g}× as fast" + (" (a miss)" if target and speed < target else "")
    return Figure(
        job,
        show(our_time),
        f"{show(their_time)} ({name}){floor}",
        result,
        f"{target}×" if target else "",
    )


def cell(n_rows, n_features, n_classes, k, dtype, layout):
    X, y = make(n_rows, n_features, n_classes, dtype, layout)
    values = np.asarray(X)
    held = n_rows >= 100_000 and n_classes <= 26 and k <= 8
    shape = f"{n_rows:,} × {n_features:,}, {n_classes}, {k}; {dtype}, {layout}"
    model, tall = BayesProjection(k), n_rows > n_features
    if tall:
        floats = values.astype(np.float32) if dtype == "uint8" else values
        yield to_device(
            f"{shape}: statistics",
            lambda: ClassStatistics.from_data(X, y),
            fastest_fits(X, y),
            lambda: floats.T @ floats,
            3 * held,
        )
    fits = {"LDA, eigen": lambda: lda().fit(X, y)}
    if not tall:
        fits = {"LDA, SVD": lambda: LinearDiscriminantAnalysis().fit(X, y)}
    yield to_device("`fit`" if tall else f"{shape}: `fit`", lambda: model.fit(X, y), fits, None, 0)
    name = "LDA then QDA" if tall else "LDA"
    peer = (
        lda_then_qda(X[:100_000], y[:100_000], k)
        if tall
        else LinearDiscriminantAnalysis().fit(X, y)
    )
    yield to_device(
        "`predict`", lambda: model.predict(X), {name: lambda: peer.predict(X)}, values.max, 5 * held
    )


def run():
    for shape in CELLS:
        yield from cell(*shape)


if __name__ == "__main__":
    import sys

    for number in map(int, sys.argv[1:]):
        for figure in cell(*CELLS[number]):
            print(*figure, sep=" | ", flush=True)
