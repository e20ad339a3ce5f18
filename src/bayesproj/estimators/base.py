"""What both estimators share: checked input, and the methods of the model that they hold."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from bayesproj.model.fitted import FittedModel
from bayesproj.model.record import CurvePoint
from bayesproj.runtime.arrays import (
    Array,
    Floats,
    Labels,
    column_names,
    is_dask,
    is_foreign,
    naming_columns,
    refuse_masked,
)
from bayesproj.runtime.files import PathLike
from bayesproj.statistics.labels import as_labels
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import Split, make_splits


class ModelClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier around a `FittedModel`, which a subclass's `fit` stores as `_model`."""

    cv: Any
    random_state: Any
    _model: FittedModel

    @property
    def model_(self) -> FittedModel:
        """The fitted model as plain data, which is what `save` writes and `load` returns."""
        if "_model" not in vars(self):
            check_is_fitted(self)
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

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
    def bayes_error_(self) -> float:
        return self.model_.bayes_error_

    @property
    def held_out_error_(self) -> float | None:
        return self.model_.held_out_error_

    @property
    def error_by_dimension_(self) -> tuple[CurvePoint, ...]:
        return self.model_.record.error_by_dimension

    def predict(self, X: Any) -> Array:
        """The most probable label of each row."""
        return self._apply("predict", X)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, (rows, classes), in the order of `classes_`."""
        return self._apply("predict_proba", X)

    def predict_log_proba(self, X: Any) -> Array:
        """The log of `predict_proba`."""
        return self._apply("predict_log_proba", X)

    def decision_function(self, X: Any) -> Array:
        """`predict_log_proba`; or for two classes, the log odds of the second, (rows,)."""
        return self._apply("decision_function", X)

    def save(self, path: PathLike) -> None:
        """Write the fitted model as JSON, atomically. `bayesproj.load` reads it back."""
        self.model_.save(path)

    def _apply(self, method: str, X: Any) -> Array:
        model = self.model_
        if is_dask(X):
            return getattr(model, method)(X)
        # scikit-learn's checks would find nothing in these, and cost more than a thousand rows.
        if (names := model.features.names) is not None:
            plain = column_names(X) == names
        else:
            plain = type(X) is np.ndarray and X.shape[1:] == (model.n_features_in_,)
            plain = plain and X.dtype.kind in "fiu"
        return getattr(model, method)(X if plain and len(X) else self._checked(X, reset=False))

    def _checked(self, X: Any, reset: bool) -> Array:
        """X, uncopied. NaN is left to the pass that reads X anyway, which names its column."""
        refuse_masked(X)
        with naming_columns(X):
            return validate_data(
                self, X, reset=reset, skip_check_array=is_foreign(X), ensure_all_finite=False
            )

    def _rows(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, reset: bool = True
    ) -> Rows:
        self._require_target(y)
        X, y = self._checked(X, reset), as_labels(y)
        y = y if y.ndim == 1 else column_or_1d(y, warn=True)
        names = getattr(self, "feature_names_in_", None)
        return Rows.checked(X, y, sample_weight, groups, None if names is None else tuple(names))

    def _require_target(self, y: Any) -> None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )

    def _remember_features(self, count: int, names: tuple[str, ...] | None) -> None:
        """What `validate_data` would record, for rows that it never sees."""
        self.n_features_in_ = count
        self.__dict__.pop("feature_names_in_", None)
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _summarise(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[Summary, list[Split] | None]:
        """Forget any earlier fit, and return the summary with the splits that `cv` asks for."""
        self.__dict__.pop("_model", None)
        if is_dask(X):
            summary = self._summarise_partitions(X, y, sample_weight, groups)
        else:
            rows = self._rows(X, y, sample_weight, groups)
            summary = Summary.of(rows, seed=self._seed())
        if self.cv is None:
            return summary, None
        if isinstance(self.cv, Integral):
            if int(self.cv) < 2:
                raise ValueError(f"cv must be at least 2 folds, not {self.cv}.")
            return summary, make_splits(summary, int(self.cv))
        numbers = np.arange(len(rows))
        return summary, [
            Split(*(np.flatnonzero(np.isin(summary.positions, numbers[side])) for side in split))
            for split in check_cv(self.cv).split(rows.X, rows.y, rows.groups)
        ]

    def _summarise_partitions(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Summary:
        from bayesproj.statistics.distributed import reduce_rows

        self._require_target(y)
        if not (self.cv is None or isinstance(self.cv, Integral)):
            raise ValueError(
                f"with Dask input, cv must be None or a number of folds, not {self.cv!r}: a "
                "splitter needs every row in memory. Pass groups to keep rows together."
            )
        summary = reduce_rows(partial(Summary.of, seed=self._seed()), X, y, sample_weight, groups)
        self._remember_features(summary.n_features, summary.sample.names)
        return summary

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))
