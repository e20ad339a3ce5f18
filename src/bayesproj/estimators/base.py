"""What the estimators share: how they read their input, and the model that they hold."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from operator import attrgetter
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from bayesproj.model.fitted import FittedModel
from bayesproj.model.methods import ClassifierMethods, NoveltyMethods, Output
from bayesproj.runtime.arrays import Array, Floats, Labels, is_dask, is_foreign, to_host
from bayesproj.runtime.files import PathLike
from bayesproj.runtime.wording import warn_of
from bayesproj.statistics.data_frames import column_names, is_frame
from bayesproj.statistics.labels import as_labels, unite
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import Split, make_splits

#: The most values that `fit` keeps, in case `partial_fit` follows: of rows, and of statistics.
_KEPT_SAMPLE, _KEPT_STATISTICS = 2**25, 2**21


def one_column(y: Any) -> Labels:
    labels = as_labels(y)
    return labels if labels.ndim == 1 else column_or_1d(labels, warn=True)


def of_model(path: str) -> Any:
    """An estimator's attribute that is its model's."""
    return property(attrgetter(f"model_.{path}"))


class ModelEstimator(NoveltyMethods, BaseEstimator):  # type: ignore[misc]
    """An estimator around a `FittedModel`, which a subclass's `fit` stores as `_model`."""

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

    def save(self, path: PathLike) -> None:
        """Write the fitted model as JSON, atomically. `bayesproj.load` reads it back.

        Parameters
        ----------
        path : str or path
        """
        self.model_.save(path)

    def _apply(self, X: Any, output: Output) -> Array:
        model = self.model_.positional  # scikit-learn's checks warn of missing names
        # Those checks would find nothing in plain input, and cost more than a thousand rows.
        if (names := model.features.names) is not None:
            plain = column_names(X) == names
        else:
            plain = type(X) is np.ndarray and X.shape[1:] == (model.n_features_in_,)
            plain = plain and X.dtype.kind in "fiu"
        if not (is_dask(X) or (plain and len(X))):
            X = self._checked(X, reset=False, as_it_is=bool(model.features.categories))
        return model._apply(X, output)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, reset: bool, as_it_is: bool = False) -> Any:
        """X, uncopied. The model itself reads data frames, masked arrays and other devices."""
        as_it_is = as_it_is or is_frame(X) or is_foreign(X) or np.ma.isMaskedArray(X)
        return validate_data(
            self, X, reset=reset, skip_check_array=as_it_is, ensure_all_finite=False
        )

    def _rows(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, reset: bool = True
    ) -> Rows:
        X, y = self._checked(X, reset), one_column(y)
        names = getattr(self, "feature_names_in_", None)
        return Rows.checked(X, y, sample_weight, groups, None if names is None else tuple(names))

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
            summary = Summary.of(rows, seed=self._seed()).rereading(lambda: [rows])
        if self.cv is None or isinstance(self.cv, Integral):
            return summary, self._folds(summary)
        numbers = np.arange(len(rows))
        return summary, [
            Split(*(np.flatnonzero(np.isin(summary.positions, numbers[side])) for side in split))
            for split in check_cv(self.cv).split(rows.X, rows.y, rows.groups)
        ]

    def _summarise_partitions(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Summary:
        from bayesproj.statistics.distributed import read_partitions, reduce_rows

        self._refuse_splitter("Dask input")
        summary = reduce_rows(partial(Summary.of, seed=self._seed()), X, y, sample_weight, groups)
        self._remember_features(summary.n_features, summary.sample.names)
        return summary.rereading(partial(read_partitions, X, y, sample_weight, groups))

    def _folds(self, summary: Summary) -> list[Split] | None:
        """The splits of a `cv` that is a number of folds, or None."""
        if self.cv is not None and self.cv < 2:
            raise ValueError(f"cv must be at least 2 folds, not {self.cv}.")
        return None if self.cv is None else make_splits(summary, int(self.cv))

    def _refuse_splitter(self, source: str) -> None:
        if not (self.cv is None or isinstance(self.cv, Integral)):
            raise ValueError(
                f"with {source}, cv must be None or a number of folds, not {self.cv!r}: a "
                "splitter needs every row in memory. Pass groups to keep rows together."
            )

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))


class ModelClassifier(ClassifierMethods, ClassifierMixin, ModelEstimator):  # type: ignore[misc]
    """The attributes and methods of a model of several classes."""

    classes_ = of_model("classes_")
    components_ = of_model("components_")
    priors_ = of_model("priors_")
    costs_ = of_model("costs_")
    bayes_error_ = of_model("bayes_error_")
    held_out_error_ = of_model("held_out_error_")
    error_by_dimension_ = of_model("record.error_by_dimension")

    @property
    def feature_importances_(self) -> Floats:
        if (shares := self.model_.feature_importances_) is None:
            raise AttributeError("a model that was fitted without rows has no feature_importances_")
        return shares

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

        codes = self._apply(X, "codes")
        if is_dask(X):
            from bayesproj.statistics.distributed import reduce_rows

            column = codes.to_frame() if hasattr(codes, "to_frame") else codes[:, None]
            right, total = reduce_rows(tally, column, y, sample_weight)
        else:
            right, total = tally(
                Rows.checked(to_host(codes)[:, None], one_column(y), sample_weight)
            )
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


@dataclass(frozen=True, eq=False)
class RowsSoFar:
    """The rows so far.

    Attributes
    ----------
    data : their summary, or their statistics alone, or None if they were too wide to keep
    n_rows : the number of the next row, on which its chance of being sampled depends
    in_batches : whether more are expected. If not, a pickle leaves the sampled rows out.
    """

    data: Summary | ClassStatistics | None
    n_rows: int = 0
    in_batches: bool = False

    @staticmethod
    def of(rows: Rows, seed: int) -> "RowsSoFar":
        return RowsSoFar(_copied(Summary.of(rows, seed=seed)), len(rows), True)

    @staticmethod
    def after_fit(summary: Summary) -> "RowsSoFar":
        n_rows = max(int(summary.class_rows.sum()), int(summary.positions.max()) + 1)
        small = summary.sample.X.size <= _KEPT_SAMPLE
        return RowsSoFar(_copied(summary) if small else None, n_rows)

    @property
    def statistics(self) -> ClassStatistics | None:
        if not isinstance(data := self.data, Summary):
            return data
        if self.in_batches or len(data.labels) * data.n_features**2 <= _KEPT_STATISTICS:
            with suppress(ValueError):  # missing values and categories have no statistics
                data.sample.refuse_categories()
                return data.statistics
        return None

    def plus(self, rows: Rows) -> "RowsSoFar":
        if self.data is None:
            raise ValueError(
                "fit kept neither the rows nor their statistics, so partial_fit can't add to it. "
                "Give every batch to partial_fit, on a new estimator."
            )
        if isinstance(self.data, Summary):
            batch = Summary.of(rows, self.n_rows, self.data.seed)
            return RowsSoFar(self.data + batch, self.n_rows + len(rows), True)
        if self.n_rows:
            warn_of([_ROWS_LEFT_OUT])
        return RowsSoFar(self.data + ClassStatistics.from_rows(rows))

    def __reduce__(self) -> tuple[Any, ...]:
        data = self.data if self.in_batches else self.statistics
        return RowsSoFar, (data, self.n_rows, self.in_batches)


_ROWS_LEFT_OUT = (
    "A pickle of a finished fit holds no rows, so partial_fit goes on from statistics alone, which "
    "gives a worse model. Give every batch to partial_fit instead."
)


def _copied(summary: Summary) -> Summary:
    """A sample that is the whole input shares the caller's memory, which may be written to.

    For that reason the rows outside the sample are not read again either.
    """
    sample = summary.sample.take(np.arange(len(summary.sample)))
    return replace(summary, sample=sample, remainder=None)
