"""
Calibration and feature importance
==================================

``BayesClassifier`` tunes itself by cross-validation, and averages two models where that helps. Its
probabilities are calibrated: of the rows to which it gives 80%, about 80% are of that class. Here
it tells damp grey soil, the hardest class of the Landsat table, from the other five.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.calibration import CalibrationDisplay

from bayesproj import BayesClassifier
from bayesproj.report import ImportanceDisplay

X = pd.read_csv("landsat.csv")
y = X.pop("class").where(lambda label: label == "damp grey soil", "other")
train, test = slice(4435), slice(4435, None)  # the published split

model = BayesClassifier().fit(X[train], y[train])
print(f"Held-out error, from the fit: {model.held_out_error_:.1%}")
print(f"Error on the test rows: {1 - model.score(X[test], y[test]):.1%}")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
CalibrationDisplay.from_estimator(model, X[test], y[test], pos_label="damp grey soil", ax=left)
left.set(title="Calibration", xlabel="Predicted probability", ylabel="Share that is damp grey soil")
ImportanceDisplay.from_estimator(model, max_features=10, ax=right)
right.set_title("The ten most important features")
plt.show()
