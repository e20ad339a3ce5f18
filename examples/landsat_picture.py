"""Draw the README's picture: Landsat on two axes of least error, beside LDA's first two.

Both are fitted to the published training rows, and shown and scored on the published test rows.
"""

import csv
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bayesproj import BayesProjection
from bayesproj.report import ProjectionDisplay
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.workflow.folds import lda_beside

HERE = Path(__file__).parent
TRAINING_ROWS = 4435


def draw() -> Figure:
    with (HERE / "landsat.csv").open(newline="") as file:
        cells = np.array(list(csv.reader(file))[1:])
    X, X_test = np.split(cells[:, :-1].astype(float), [TRAINING_ROWS])
    y, y_test = np.split(cells[:, -1], [TRAINING_ROWS])
    ours = BayesProjection(n_components=2).fit(X, y).model_
    models = {"bayesproj": ours, "LDA": lda_beside(ours, Summary.of(Rows.checked(X, y)))}
    figure = Figure(figsize=(10.4, 4.7), layout="constrained")
    for ax, (name, model) in zip(figure.subplots(1, 2), models.items(), strict=True):
        ProjectionDisplay.from_estimator(model, X_test, y_test, ax=ax)
        error = np.mean(model.predict(X_test) != y_test)
        ax.set_title(name, loc="left", weight="bold")
        ax.set_title(f"{error:.1%} test error on two axes", loc="right", size="medium")
    return figure


if __name__ == "__main__":
    draw().savefig(HERE.parent / "docs" / "images" / "landsat.png", dpi=150)
