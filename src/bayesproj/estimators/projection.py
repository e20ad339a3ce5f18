"""The estimator that finds the least-error axes, and classifies on them."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from bayesproj.estimators.base import ModelClassifier
from bayesproj.model.fitted import FittedModel
from bayesproj.projection.fit import fit_statistics
from bayesproj.projection.settings import Settings
from bayesproj.runtime.arrays import Array, Labels, to_host
from bayesproj.runtime.options import Auto
from bayesproj.statistics.labels import encode_classes, show, unite
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.workflow import fitting

#: `fit` keeps its statistics, for `partial_fit` to add to, if they hold at most so many values.
_KEPT_VALUES = 2**21


class BayesProjection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ModelClassifier):  # type: ignore[misc]
    """The few axes on which classes are least often confused, and a Gaussian classifier on them.

    Unlike LDA it uses differences in covariance as well as in mean, so it can give more than
    classes − 1 axes. It takes raw features: no result depends on their units.

    Parameters
    ----------
    n_components : int or "auto"
        The number of axes. "auto" takes the fewest within a standard error of the best.
    criterion : "bayes" or "bhattacharyya"
        What the axes minimise before refinement: the Gaussians' error, or its closed-form bound.
    solver : "auto" or "perturbation"
        "auto" descends from several starts. "perturbation" is one eigenproblem, for two classes.
    priors : sequence in the order of `classes_`, mapping by label, "balanced" or None
        None takes the classes' proportions.
    costs : (m, m) with a row for each true class, mapping `{(true, given): cost}`, or None
        Labels, and the choice of axes, minimise the expected cost. In a mapping, a mistake left
        out costs 1.
    n_subclasses : int or "auto"
        Gaussians to a class. A class too small for that many gets fewer.
    pooling : float or "auto"
        Rows' worth of the pooled covariance that each class borrows.
    ridge : float or "auto"
        Added to each variance, in units of the mean within-class variance of the scaled features.
    refinement : int or "auto"
        Steps of descent on the training rows' own loss, which repairs non-Gaussian classes.
        With `pooling=0, ridge=0, refinement=0` the fit is the papers' method and nothing else.
    cv : int, splitter, iterable of (train, test) or None
        The splits on which every "auto" is decided. None makes seeded, stratified folds that
        keep `groups` together.
    random_state : int, RandomState or None
        Seeds the folds, and the sample that is drawn from a large input.

    Attributes
    ----------
    components_ : (k, n) the axes, ordered by how much they separate
    n_components_ : k
    classes_, priors_ : (m,)
    bayes_error_ : the model's own error, if the classes were exactly its Gaussians. It is
        optimistic, and nears 0 on wide noise: read it beside `held_out_error_`.
    held_out_error_ : the error on validation rows, corrected for the choices made on them; None
        if nothing was left to validate, or there were only statistics
    error_by_dimension_ : size, error and standard error of each k that "auto" tried
    statistics_ : the `ClassStatistics` so far; None after a `fit` to very wide data
    model_ : the `FittedModel`; its `record` has the chosen shrinkage and refinement

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> BayesProjection(n_components=2).fit(X, y).transform(X).shape
    (150, 2)
    """

    def __init__(
        self,
        n_components: int | Auto = "auto",
        *,
        criterion: Literal["bayes", "bhattacharyya"] = "bayes",
        solver: Literal["auto", "perturbation"] = "auto",
        priors: Any = None,
        costs: Any = None,
        n_subclasses: int | Auto = 1,
        pooling: float | Auto = "auto",
        ridge: float | Auto = "auto",
        refinement: int | Auto = "auto",
        cv: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.criterion = criterion
        self.solver = solver
        self.priors = priors
        self.costs = costs
        self.n_subclasses = n_subclasses
        self.pooling = pooling
        self.ridge = ridge
        self.refinement = refinement
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to rows X with labels y.

        Weights are frequencies. Rows of one group (speaker, field, patient) are never split
        between training and validation.
        """
        settings = Settings.of(self)
        self._forget()
        summary, splits = self._summarise(X, y, sample_weight, groups)
        self._model = fitting.fit(summary, settings, splits)
        small = len(summary.labels) * summary.n_features**2 <= _KEPT_VALUES
        self.statistics_ = summary.statistics if small else None
        return self

    def fit_statistics(self, statistics: ClassStatistics) -> Self:
        """Fit to statistics alone. With no rows, there is no validation and no refinement."""
        settings = Settings.of(self)
        self._forget()
        self._model = fit_statistics(statistics, settings)
        self.statistics_ = statistics
        self._remember_features(statistics.n_features, statistics.feature_names)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch, which may lack classes, to `statistics_`.

        The result is `fit_statistics` of all rows so far. The search runs when it is next needed.
        `classes` is optional: those named there appear in `classes_` before any row of theirs.
        """
        settings = Settings.of(self)
        settings.check_without_rows()
        started = self.__sklearn_is_fitted__()
        if started and self.statistics_ is None:
            raise ValueError(
                "fit kept no statistics of data this wide, so partial_fit can't add to it. "
                "Give every batch to partial_fit, on a new estimator."
            )
        rows = self._rows(X, y, sample_weight, reset=not started)
        if classes is not None:
            declared = encode_classes(to_host(classes))[0]
            if len(unknown := np.setdiff1d(rows.labels, declared)):
                raise ValueError(f"y holds the label {show(unknown[0])}, which classes lacks.")
            labels, _, places = unite(declared, rows.labels)
            rows = replace(rows, labels=labels, codes=places[rows.codes])
        batch = ClassStatistics.from_rows(rows)
        self.statistics_ = self.statistics_ + batch if started and self.statistics_ else batch
        self._pending = settings
        self.__dict__.pop("_model", None)
        return self

    def transform(self, X: Any) -> Array:
        """The rows on the fitted axes, (rows, k)."""
        return self._apply("transform", X)

    def set_priors(self, priors: Any) -> float:
        """Change the fitted model's priors, keeping its axes and Gaussians.

        Returns ‖new − old‖₁, Peters' bound on how far the best error can have moved. It holds
        for fixed Gaussians and globally best axes. The `priors` parameter is left as it is.
        """
        self._model, bound = self.model_.with_priors(priors)
        return bound

    @property
    def model_(self) -> FittedModel:
        if "_model" not in vars(self) and "_pending" in vars(self) and self.statistics_:
            self._model = fit_statistics(self.statistics_, self._pending)
        return super().model_

    @property
    def classes_(self) -> Labels:
        """Known after each batch, so reading it starts no search."""
        if "_pending" in vars(self) and self.statistics_:
            return self.statistics_.labels
        return super().classes_

    @property
    def n_components_(self) -> int:
        return self.model_.n_components_

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self.n_components == 1  # one axis can't part any three
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self) or "_pending" in vars(self)

    def _forget(self) -> None:
        for name in ("_model", "_pending", "statistics_", "feature_names_in_"):
            self.__dict__.pop(name, None)
