"""`BayesOneClass`: novelty detection from examples of one genuine class."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from bayesproj.estimators.base import ModelEstimator
from bayesproj.runtime.arrays import Array, is_dask
from bayesproj.workflow.fitting import fit_one_class


class BayesOneClass(OutlierMixin, ModelEstimator):  # type: ignore[misc]
    """Learns one genuine class, and tells whether new rows belong to it, as SIMCA does.

    A row's score is its typicality: the share of held-out training rows that lay at least as far
    from the class. Missing values and categories are taken as they are.

    Parameters
    ----------
    reject : float, above 0 and at most 0.5
        Rows of lower typicality are outliers. That is about this share of genuine new rows.
    preprocess : str, list of str or None
        Steps for spectra or counts, such as "snv,derivative1".
    cv : int, splitter or None
        The folds that calibrate the typicality; by default, five seeded ones.
    random_state : int, RandomState or None

    Attributes
    ----------
    model_ : FittedModel
    offset_ : float
        The value of `reject` in the fit.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> BayesOneClass().fit(X[y == 0]).predict(X[[0, 50, 100]]).tolist()
    [1, -1, -1]
    """

    def __init__(
        self, reject: float = 0.05, *, preprocess: Any = None, cv: Any = None, random_state: Any = 0
    ) -> None:
        self.reject = reject
        self.preprocess = preprocess
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, groups: Any = None) -> Self:
        """Learn where the genuine rows lie.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)
        y : ignored
        groups : (rows,), optional
            The specimen of each row. Without it, replicates make every new specimen look atypical.

        Returns
        -------
        self
        """
        ones = _dask_ones(X) if is_dask(X) else np.ones(self._checked(X, True).shape[0], int)
        summary, splits = self._summarise(X, ones, None, groups)
        self._model = fit_one_class(summary, self.preprocess, self.reject, splits)
        self.offset_ = self.reject
        return self

    def predict(self, X: Any) -> Array:
        """Tell genuine rows from outliers.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)

        Returns
        -------
        (rows,)
            1 for a genuine row, and -1 for an outlier or a row that has too little left.
        """
        return self._apply(X, "labels")

    def score_samples(self, X: Any) -> Array:
        """Give each row's typicality, so that lower is more abnormal.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)

        Returns
        -------
        (rows,)
        """
        return self.typicality(X)

    def decision_function(self, X: Any) -> Array:
        """Give `score_samples` less `offset_`, which is negative for outliers.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)

        Returns
        -------
        (rows,)
        """
        return self.score_samples(X) - self.offset_


def _dask_ones(X: Any) -> Any:
    """A label for each row, in the same partitions."""
    first = X.iloc[:, 0] if hasattr(X, "iloc") else X[:, 0]
    return (first != first) * 0 + 1
