"""
Feature selection
=================

``BayesSelector`` chooses a few of the original features, and classifies on them. Given no number,
it takes the fewest whose cross-validated error is within a standard error of the lowest. The data
are 13 chemical measurements of wines from three cultivars, which ship with scikit-learn.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine

from bayesproj import BayesSelector
from bayesproj.report import DimensionDisplay, ProjectionDisplay

X, y = load_wine(return_X_y=True, as_frame=True)
y = y.map({0: "cultivar 1", 1: "cultivar 2", 2: "cultivar 3"})

selector = BayesSelector().fit(X, y)
print("Chosen:", ", ".join(selector.get_feature_names_out()))
print(f"Held-out error: {selector.held_out_error_:.1%}")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
DimensionDisplay.from_estimator(selector, ax=left)
ProjectionDisplay.from_estimator(selector, X, y, ax=right)
right.set_title("The best two of the chosen features")
plt.show()
