"""An estimator's input, checked as scikit-learn would and reduced to a summary."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import column_or_1d, validate_data

from bayesproj.runtime.arrays import (
    Labels,
    is_dask,
    is_foreign,
)
from bayesproj.statistics.data_frames import is_frame
from bayesproj.statistics.labels import as_labels
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import Split, make_splits


class Summariser(BaseEstimator):  # type: ignore[misc]
    """An estimator that reads arrays, data frames and Dask collections, and makes their splits."""

    cv: Any
    random_state: Any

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
        self._require_target(y)
        X, y = self._checked(X, reset), one_column(y)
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

        self._require_target(y)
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


def one_column(y: Any) -> Labels:
    labels = as_labels(y)
    return labels if labels.ndim == 1 else column_or_1d(labels, warn=True)
