"""Tables that did not guide the classifier's defaults: five public, and two generated.

scikit-learn's digits are the test rows of optdigits, split anew.
"""

import numpy as np
import pandas as pd
from harness import REAL_DATA
from sklearn.datasets import load_digits, load_wine, make_classification, make_friedman1
from sklearn.model_selection import train_test_split

FRAMES = {"credit_data": "Status", "hpc_data": "class", "coffee_nir": "Coffee Type"}
SEED = 4127


def whole_tables():
    yield load_digits(return_X_y=True)
    yield load_wine(return_X_y=True)
    for name, label in FRAMES.items():
        frame = pd.read_csv(REAL_DATA / "frames" / f"{name}.csv")
        yield frame.drop(columns=label), frame[label]
    yield make_classification(
        4000, 30, n_informative=10, n_classes=5, n_clusters_per_class=3, random_state=SEED
    )
    X, response = make_friedman1(4000, noise=1, random_state=SEED)
    yield X, np.digitize(response, np.quantile(response, [1 / 3, 2 / 3]))


def other_tables():
    """Each as a frame of training rows and its labels, then as many test rows and theirs."""
    for X, y in whole_tables():
        X, X_test, y, y_test = train_test_split(
            pd.DataFrame(X), np.asarray(y), test_size=0.5, stratify=y, random_state=SEED
        )
        yield X, y, X_test, y_test
