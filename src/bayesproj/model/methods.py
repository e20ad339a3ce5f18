"""The methods that apply a model to rows, which the estimators and `FittedModel` share."""

from typing import Any, Literal, TypeAlias

from bayesproj.runtime.arrays import Array

#: What a model can give for each row. Codes are the labels' positions in `classes_`.
Output: TypeAlias = Literal[
    "axes",
    "labels",
    "codes",
    "probabilities",
    "log_probabilities",
    "merits",
    "typicality",
    "class_typicality",
]


class NoveltyMethods:
    """A base class whose every method is one `Output` of the subclass's `_apply`."""

    def typicality(self, X: Any, *, by_class: bool = False) -> Array:
        """Give each row a p-value for "it comes from one of the classes", or one for each class.

        That is the share of held-out training rows that lay at least as far from the nearest class,
        or from their own, in all of the features that the model reads. A model that had no rows to
        hold out measures against a chi-square. A class's p-value is also low if the row is far
        likelier to come from another class.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)
        by_class : bool

        Returns
        -------
        (rows,), or by class (rows, m)
            Uniform from 0 to 1 for genuine rows. NaN where too little of a row is left.
        """
        return self._apply(X, "class_typicality" if by_class else "typicality")

    def _apply(self, X: Any, output: Output) -> Array:
        raise NotImplementedError


class ClassifierMethods(NoveltyMethods):
    """The further methods of a model that tells classes apart."""

    def predict(self, X: Any) -> Array:
        """Give each row its most probable label, or under costs that of least expected cost.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)

        Returns
        -------
        (rows,)
            Every row gets a class. A model of one class gives 1, or -1 for an outlier.

        Warns
        -----
        UnlikeWarning
            If the rows are unlike the training data.
        """
        return self._apply(X, "labels")

    def predict_proba(self, X: Any) -> Array:
        """Give the calibrated probability of each class.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)

        Returns
        -------
        (rows, m)
            In the order of `classes_`.
        """
        return self._apply(X, "probabilities")

    def predict_log_proba(self, X: Any) -> Array:
        """Give the log of `predict_proba`, which is finite even where that is 0.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)

        Returns
        -------
        (rows, m)
        """
        return self._apply(X, "log_probabilities")

    def decision_function(self, X: Any) -> Array:
        """Give scores that favour the label that `predict` gives.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)

        Returns
        -------
        (rows, m), or (rows,) for two classes
            Log probabilities, or under costs minus the log of each label's expected regret. For two
            classes, the second's less the first's.
        """
        return self._apply(X, "merits")
