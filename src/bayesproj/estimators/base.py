"""What the estimators share: the attributes and methods of the model that they hold."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from bayesproj.estimators.inputs import Summariser, one_column
from bayesproj.model.fitted import FittedModel
from bayesproj.model.record import CurvePoint
from bayesproj.projection.settings import Settings
from bayesproj.runtime.arrays import (
    Array,
    Floats,
    Labels,
    is_dask,
    to_host,
)
from bayesproj.runtime.files import PathLike
from bayesproj.selection.settings import SelectionSettings
from bayesproj.statistics.data_frames import column_names
from bayesproj.statistics.labels import unite
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary


class ModelEstimator(Summariser):
    """An estimator around a `FittedModel`, which a subclass's `fit` stores as `_model`."""

    _model: FittedModel

    @property
    def model_(self) -> FittedModel:
        """The fitted model as plain data, which is what `save` writes and `load` returns."""
        if "_model" not in vars(self):
            check_is_fitted(self)
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def typicality(self, X: Any, *, by_class: bool = False) -> Array:
        """Give each row a p-value for "it comes from one of the classes", or one for each class.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)
        by_class : bool

        Returns
        -------
        (rows,), or by class (rows, m)
            The share of held-out training rows that lay at least as far from the nearest class, or
            from their own, in all of the features that the model reads. NaN where too little of a
            row is left.
        """
        return self._apply("typicality", X, by_class=by_class)

    def save(self, path: PathLike) -> None:
        """Write the fitted model as JSON, atomically. `bayesproj.load` reads it back.

        Parameters
        ----------
        path : str or path
        """
        self.model_.save(path)

    def _apply(self, method: str, X: Any, **options: Any) -> Array:
        model = self.model_.positional  # scikit-learn's checks warn of missing names
        if is_dask(X):
            return getattr(model, method)(X, **options)
        # scikit-learn's checks would find nothing in these, and cost more than a thousand rows.
        if (names := model.features.names) is not None:
            plain = column_names(X) == names
        else:
            plain = type(X) is np.ndarray and X.shape[1:] == (model.n_features_in_,)
            plain = plain and X.dtype.kind in "fiu"
        if not (plain and len(X)):
            X = self._checked(X, reset=False, as_it_is=bool(model.features.categories))
        return getattr(model, method)(X, **options)


class ModelClassifier(ClassifierMixin, ModelEstimator):  # type: ignore[misc]
    """The attributes and methods of a model of several classes."""

    @property
    def classes_(self) -> Labels:
        return self.model_.classes_

    @property
    def components_(self) -> Floats:
        return self.model_.components_

    @property
    def priors_(self) -> Floats:
        return self.model_.priors_

    @property
    def costs_(self) -> Floats | None:
        return self.model_.costs_

    @property
    def bayes_error_(self) -> float:
        return self.model_.bayes_error_

    @property
    def feature_importances_(self) -> Floats:
        if (shares := self.model_.feature_importances_) is None:
            raise AttributeError("a model that was fitted without rows has no feature_importances_")
        return shares

    @property
    def held_out_error_(self) -> float | None:
        return self.model_.held_out_error_

    @property
    def error_by_dimension_(self) -> tuple[CurvePoint, ...]:
        return self.model_.record.error_by_dimension

    def predict(self, X: Any) -> Array:
        """Give each row its most probable label, or under costs that of least expected cost.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)

        Returns
        -------
        (rows,)
            Every row gets a class, with a warning if most are grossly unlike them all.
        """
        return self._apply("predict", X)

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
        return self._apply("predict_proba", X)

    def predict_log_proba(self, X: Any) -> Array:
        """The log of `predict_proba`, finite even where that is 0."""
        return self._apply("predict_log_proba", X)

    def decision_function(self, X: Any) -> Array:
        """Scores that favour the label that `predict` gives.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)

        Returns
        -------
        (rows, m), or (rows,) for two classes
            Log probabilities, or under costs minus the log of each label's expected regret. For two
            classes, the second's less the first's.
        """
        return self._apply("decision_function", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the accuracy of `predict`.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)
        y, sample_weight : (rows,), as `fit` takes them

        Returns
        -------
        float
        """

        def tally(rows: Rows, _first_row: int = 0) -> Floats:
            _, ours, theirs = unite(self.classes_, rows.labels)
            right = ours[rows.X[:, 0]] == theirs[rows.codes]
            return np.array([rows.frequencies @ right, rows.frequencies.sum()])

        if is_dask(X):
            from bayesproj.model.lazy import map_rows
            from bayesproj.statistics.distributed import reduce_rows

            model = self.model_
            codes = map_rows(lambda block: model.predict_codes(block)[:, None], X, ["code"])
            right, total = reduce_rows(tally, codes, y, sample_weight)
        else:
            codes = to_host(self._apply("predict_codes", X))[:, None]
            right, total = tally(Rows.checked(codes, one_column(y), sample_weight))
        return float(right / total)

    def set_priors(self, priors: Any) -> float:
        """Change the fitted model's priors, so that its probabilities move by Bayes' rule.

        The axes and Gaussians are kept, and the `priors` parameter is left as it is.

        Parameters
        ----------
        priors : sequence in the order of `classes_`, mapping by label, or "balanced"

        Returns
        -------
        float
            ‖new − old‖₁, Peters' bound on how far the best error can have moved. It holds for
            fixed Gaussians and globally best axes.
        """
        self._model, bound = self.model_.with_priors(priors)
        return bound

    def set_costs(self, costs: Any) -> Self:
        """Change the costs that the fitted model's labels minimise.

        The probabilities are kept, and the `costs` parameter is left as it is.

        Parameters
        ----------
        costs : (m, m) with a row for each true class, mapping `{(true, given): cost}`, or None

        Returns
        -------
        self
        """
        self._model = self.model_.with_costs(costs)
        return self

    def _settings(self, summary: Summary) -> Settings | SelectionSettings:
        """The parameters, as `workflow.fitting` takes them."""
        raise NotImplementedError
