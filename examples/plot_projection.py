"""
Dimensionality reduction, beside LDA
====================================

LDA looks for axes that spread the class means. ``BayesProjection`` looks for the axes on which the
classes are least often confused. Here each reduces Landsat pixels from 36 features to two axes, and
the same kind of Gaussian classifier is fitted on both pairs of axes. The plots show the test rows.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from bayesproj import BayesProjection
from bayesproj.report import ProjectionDisplay

X = pd.read_csv("landsat.csv")
y = X.pop("class")
train, test = slice(4435), slice(4435, None)  # the published split

# The second step of the pipeline keeps both of LDA's axes, and so only classifies on them.
models = {
    "bayesproj": BayesProjection(2),
    "LDA": make_pipeline(LinearDiscriminantAnalysis(n_components=2), BayesProjection(2)),
}

figure, panels = plt.subplots(1, 2, figsize=(10.4, 4.7), dpi=150, layout="constrained")
for ax, (name, model) in zip(panels, models.items(), strict=True):
    model.fit(X[train], y[train])
    ProjectionDisplay.from_estimator(model, X[test], y[test], legend=name == "LDA", ax=ax)
    error = 1 - model.score(X[test], y[test])
    ax.set_title(name, loc="left", weight="bold")
    ax.set_title(f"{error:.1%} test error on two axes", loc="right", size="medium")
plt.show()
