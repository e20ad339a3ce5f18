"""What the estimators share: the attributes and methods of the model that they hold."""

from operator import attrgetter
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from bayesproj.estimators.inputs import Summariser, one_column
from bayesproj.model.fitted import FittedModel
from bayesproj.model.methods import ClassifierMethods, NoveltyMethods, Output
from bayesproj.runtime.arrays import Array, Floats, is_dask, to_host
from bayesproj.runtime.files import PathLike
from bayesproj.statistics.data_frames import column_names
from bayesproj.statistics.labels import unite
from bayesproj.statistics.rows import Rows


def of_model(path: str) -> Any:
    """An estimator's attribute that is its model's."""
    return property(attrgetter(f"model_.{path}"))


class ModelEstimator(NoveltyMethods, Summariser):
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
