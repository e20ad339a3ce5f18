"""
Spectra under instrument drift
==============================

Infrared spectra tell which country an olive oil comes from. For spectra, ``BayesClassifier``
chooses a preprocessing that undoes a drift of the baseline, which cross-validation within one
session could never reveal. Here an offset is added to the spectra of oils that it has not seen.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from bayesproj import BayesClassifier
from bayesproj.report import ImportanceDisplay

X = pd.read_csv("olive_oil.csv")
y, oil = X.pop("country"), X.pop("oil")
new = oil % 3 == 0

# Each oil was measured twice, and `groups` keeps both spectra on one side of every split.
default = BayesClassifier().fit(X[~new], y[~new], groups=oil[~new])
raw = BayesClassifier(preprocess=None).fit(X[~new], y[~new], groups=oil[~new])
print("Chosen preprocessing:", default.model_.preprocessing.spec)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
offsets = np.linspace(0, 0.02, 9)
for name, model in (("Default", default), ("No preprocessing", raw)):
    errors = [1 - model.score(X[new] + offset, y[new]) for offset in offsets]
    left.plot(offsets, errors, marker="o", label=name)
left.set(xlabel="Offset added to the absorbance", ylabel="Test error", xticks=offsets[::2])
left.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
left.legend()
ImportanceDisplay.from_estimator(default, ax=right)
right.set_xlabel("Wavenumber (cm⁻¹)")
plt.show()
