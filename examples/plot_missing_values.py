"""
Missing values, without imputation
==================================

A model is fitted to complete Landsat rows, and then a growing share of the test cells is blanked
at random. Neighbouring pixels and bands are correlated, so the cells that remain say much about
those that are missing. The model uses that, while imputing each column's mean does not.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from bayesproj import BayesProjection

X = pd.read_csv("landsat.csv")
y = X.pop("class")
train, test = slice(4435), slice(4435, None)  # the published split
model = BayesProjection(5).fit(X[train], y[train])

draws = np.random.default_rng(0).random(X[test].shape)
errors = {}
for share in (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6):
    incomplete = X[test].mask(draws < share)
    errors[share] = {
        "Left as NaN": 1 - model.score(incomplete, y[test]),
        "Filled with the mean": 1 - model.score(incomplete.fillna(X[train].mean()), y[test]),
    }

ax = pd.DataFrame(errors).T.plot(marker="o", xlabel="Cells missing", ylabel="Test error", ylim=0)
ax.xaxis.set_major_formatter(PercentFormatter(1))
ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
plt.show()
