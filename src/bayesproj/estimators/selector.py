"""The estimator that keeps the best of the original features, and classifies on them."""

from typing import Any, Literal, Self

import numpy as np
from sklearn import get_config
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import validate_data

from bayesproj.estimators.base import ModelClassifier
from bayesproj.model.preprocessing import Spec
from bayesproj.runtime.arrays import Array, Mask, is_dask, is_foreign, namespace, to_device
from bayesproj.runtime.limits import Auto
from bayesproj.selection.fit import ChosenFeature
from bayesproj.selection.settings import SelectionSettings, column_numbers
from bayesproj.statistics.data_frames import is_frame
from bayesproj.statistics.summary import Summary
from bayesproj.workflow import fitting


class BayesSelector(SelectorMixin, ModelClassifier):  # type: ignore[misc]
    """The few original features on which classes are least often confused.

    It chooses features by forward steps and swaps, to lower the cross-validated error of a Gaussian
    classifier, and then acts as that classifier. No result depends on the features' units.

    Parameters
    ----------
    n_features_to_select : int or "auto"
        "auto" takes the fewest within a standard error of the best, trying up to 40.
    width : int
        Above 1, the choice is of runs (intervals) of so many neighbouring bands, as in interval
        PLS, and `n_features_to_select` counts the runs. They don't overlap.
    objective : "error" or "worst_pair"
        The error over all classes, or that of the two classes that are hardest to tell apart.
    include, exclude : features by number or by name, or None
        Those that must be chosen, which count toward the size, and those that must not.
    priors : sequence in the order of `classes_`, mapping by label, "balanced" or None
        None takes the classes' proportions.
    costs : (m, m) array, mapping {(true, given): cost} or None
        What each mistake costs; rows are true classes. Features and labels are then chosen for the
        least mean cost, and `error_by_dimension_` and `held_out_error_` are mean costs.
    n_subclasses : int or "auto"
        Gaussians to a class in the classifier. "auto" takes several only where they clearly beat
        one. The choice of features does not depend on it.
    preprocess : str, list of str or None
        Operations on each row's spectrum, such as "snv,derivative1", from snv, smooth, derivative1,
        derivative2, sum, sqrt, log and clr. ":11" after a filter sets its window. "auto" protects
        smooth spectra against drift, transforms counts, and leaves other tables alone.
    cv : int, splitter, iterable of (train, test) or None
        The splits on which features are compared. None makes seeded, stratified folds that keep
        `groups` together.
    random_state : int, RandomState or None
        Seeds the folds, and the sample that is drawn from a large input.

    Attributes
    ----------
    support_ : (n,) which features were chosen
    n_features_to_select_ : how many
    choices_ : each one's `column`, `worth`, near-`equivalents` and `frequency` across folds, the
        most valuable first. For a run, `column` is the first of its `width` columns.
    error_by_dimension_ : size, error and standard error at each size; for "worst_pair", that
        pair's error. Forward selection is repeated inside each split, so the choice can't
        flatter it. It is for one Gaussian to a class.
    held_out_error_ : the classifier's overall error at the chosen size, found in the same way; None
        if nothing could be held out
    bayes_error_ : the model's own error, if the classes were exactly its Gaussians; optimistic
    classes_, priors_ : (m,) the labels, sorted, and their prior probabilities
    feature_importances_ : (n,) each input column's share in the decisions; they sum to 1
    model_ : the `FittedModel`, a projection whose rows pick columns

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> BayesSelector(2).fit(X, y).get_support(indices=True).tolist()
    [2, 3]
    """

    choices_: tuple[ChosenFeature, ...]

    def __init__(
        self,
        n_features_to_select: int | Auto = "auto",
        *,
        width: int = 1,
        objective: Literal["error", "worst_pair"] = "error",
        include: Any = None,
        exclude: Any = None,
        priors: Any = None,
        costs: Any = None,
        n_subclasses: int | Auto = "auto",
        preprocess: Spec | None = None,
        cv: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.width = width
        self.objective = objective
        self.include = include
        self.exclude = exclude
        self.priors = priors
        self.costs = costs
        self.n_subclasses = n_subclasses
        self.preprocess = preprocess
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the features, and fit the classifier on them.

        Parameters
        ----------
        X : array or data frame of shape (rows, n)
        y : (rows,) the labels
        sample_weight : (rows,) frequencies, or None
        groups : (rows,) or None
            Rows of one group (speaker, field, patient) are never split between training and
            validation.

        Returns
        -------
        self
        """
        summary, splits = self._summarise(X, y, sample_weight, groups)
        self._model, self.choices_ = fitting.fit_with_choices(
            summary, self._settings(summary), splits
        )
        return self

    def transform(self, X: Any) -> Array:
        """Keep the chosen columns. Dask stays lazy, and arrays stay on their device.

        Parameters
        ----------
        X : array or data frame of shape (rows, n)

        Returns
        -------
        (rows, k), in the order of the input
        """
        columns = self.get_support(indices=True)
        if is_dask(X):
            self.predict(X)  # computes nothing, and refuses columns that don't fit
            if not hasattr(X, "columns"):
                return X[:, columns]
            names = self.model_.narrowed().features.names
            return X.iloc[:, columns] if names is None else X[list(names)]
        if is_foreign(X):
            X = self.model_.matched(X)
            return namespace(X).take(X, to_device(columns, X), axis=1)
        if not is_frame(X):
            return super().transform(X)
        # The columns are taken before any conversion, so that text leaves numbers their types.
        validate_data(self, X, skip_check_array=True, reset=False)
        chosen = _safe_indexing(X, columns, axis=1)
        own = vars(self).get("_sklearn_output_config", {})
        if (output := own.get("transform", get_config()["transform_output"])) == "default":
            return np.asarray(chosen)
        return chosen.to_pandas() if output == "pandas" and hasattr(X, "to_pandas") else chosen

    @property
    def support_(self) -> Mask:
        return np.asarray(self.components_.any(axis=0))

    @property
    def n_features_to_select_(self) -> int:
        return self.model_.n_components_

    def _settings(self, summary: Summary) -> SelectionSettings:
        return SelectionSettings(
            self.n_features_to_select,
            self.objective,
            column_numbers(self.include, summary, "include"),
            column_numbers(self.exclude, summary, "exclude"),
            self.priors,
            self.n_subclasses,
            self.costs,
            width=self.width,
            preprocess=self.preprocess,
        )

    def _get_support_mask(self) -> Mask:
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
