"""The estimators that find the least-error axes, and classify on them."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bayesproj.estimators.base import ModelClassifier, RowsSoFar, of_model
from bayesproj.model.fitted import FittedModel
from bayesproj.model.preprocessing import Spec
from bayesproj.model.record import Start
from bayesproj.projection.settings import Amount, ClassifierSettings, Settings
from bayesproj.runtime.arrays import Array, Labels
from bayesproj.runtime.limits import Auto
from bayesproj.statistics.labels import as_labels, encode_classes, show, unite
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.summary import Summary
from bayesproj.workflow import fitting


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
    solver : "auto", "search", "spectral", "features" or "perturbation"
        Where the axes come from. "auto" lets validation choose, and `model_.record.start` names
        its choice. "perturbation" is one eigenproblem, for two classes.
    priors : sequence in the order of `classes_`, mapping by label, "balanced" or None
        None takes the classes' proportions.
    costs : (m, m) with a row for each true class, mapping `{(true, given): cost}`, or None
        Labels, and the choice of axes, minimise the expected cost. In a mapping, a mistake left
        out costs 1.
    n_subclasses : int or "auto"
        Gaussians to a class. A class too small for that many gets fewer.
    pooling : float, pair of floats or "auto"
        Rows' worth of the pooled covariance that each class borrows. Of a pair, the first holds
        in the search for axes and the second in the classifier on them.
    ridge : float, pair of floats or "auto"
        Added to each variance, in units of the mean within-class variance of the scaled features.
    refinement : int or "auto"
        Steps of descent on the training rows' own loss, which repairs non-Gaussian classes.
        With `pooling=0, ridge=0, refinement=0` the fit is the papers' method and nothing else.
    preprocess : str, list of str or None
        Operations on each row's spectrum, such as "snv,derivative1", from snv, smooth, derivative1,
        derivative2, sum, sqrt, log and clr. ":11" after a filter sets its window. "auto" protects
        smooth spectra against drift, transforms counts, and leaves other tables alone.
    cv : int, splitter, iterable of (train, test) or None
        The splits on which every "auto" is decided. None makes seeded, stratified folds that
        keep `groups` together.
    random_state : int, RandomState or None
        Seeds the folds, and the sample that is drawn from a large input.

    Attributes
    ----------
    components_ : (k, n) the axes, ordered by how well they separate the classes
    n_components_ : the number of axes, k
    classes_, priors_ : (m,) the labels, sorted, and their prior probabilities
    feature_importances_ : (n,) each input column's share in the decisions; they sum to 1
    costs_ : (m, m) the cost of each mistake, with a row for each true class; or None
    bayes_error_ : the model's own error, if the classes were exactly its Gaussians. It is
        optimistic, and nears 0 on wide noise: read it beside `held_out_error_`.
    held_out_error_ : the error on validation rows, corrected for the choices made on them; None
        if nothing was left to validate, or there were only statistics
    error_by_dimension_ : size, error and standard error of each k that "auto" tried
    statistics_ : the `ClassStatistics` so far; None for wide data, missing values or categories
    model_ : the `FittedModel`; its `record` has every choice, so that a fit can be repeated

    See Also
    --------
    BayesClassifier : The lowest error, with no aim to keep the axes few or linear.

    References
    ----------
    B. C. Peters (1974), "On differentiating the probability of error in the multipopulation
    feature selection problem", NASA CR-134217.

    Y.-K. Noh, J. Hamm and D. D. Lee, "Perturbation methods for discriminant analysis".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> BayesProjection(n_components=2).fit(X, y).transform(X).shape
    (150, 2)
    """

    n_components_ = _n_features_out = of_model("n_components_")

    def __init__(
        self,
        n_components: int | Auto = "auto",
        *,
        criterion: Literal["bayes", "bhattacharyya"] = "bayes",
        solver: Auto | Start = "auto",
        priors: Any = None,
        costs: Any = None,
        n_subclasses: int | Auto = 1,
        pooling: Amount = "auto",
        ridge: Amount = "auto",
        refinement: int | Auto = "auto",
        preprocess: Spec | None = None,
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
        self.preprocess = preprocess
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to labelled rows.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)
            It may have missing values, and a data frame may have text and categorical columns.
        y : (rows,) labels of any one type
        sample_weight : (rows,) or None
            A row of weight w counts as w copies of it.
        groups : (rows,) or None
            Rows of one group (speaker, field, patient) are never split between training and
            validation.

        Returns
        -------
        self
        """
        settings = self._settings()
        self._forget()
        summary, splits = self._summarise(X, y, sample_weight, groups)
        self._model = fitting.fit(summary, settings, splits)
        self._seen = RowsSoFar.after_fit(summary)
        return self

    def fit_statistics(self, statistics: ClassStatistics) -> Self:
        """Fit without rows, and so without validation, refinement or subclasses.

        Parameters
        ----------
        statistics : ClassStatistics

        Returns
        -------
        self
        """
        settings = self._settings()
        self._forget()
        self._model = fitting.fit_statistics(statistics, settings)
        self._seen = RowsSoFar(statistics)
        self._remember_features(statistics.n_features, statistics.feature_names)
        return self

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Add a batch of rows, in bounded memory.

        The estimator keeps the rows' statistics and a sample of about 20,000, and fits when the
        model is next needed. Until the rows outnumber the sample, the result is that of `fit`.

        Parameters
        ----------
        X, y, sample_weight, groups
            As for `fit`, in memory. A batch may lack classes, and a group may span batches.
        classes : sequence or None
            Those named here appear in `classes_` before any row of theirs.

        Returns
        -------
        self
        """
        settings, started = self._settings(), self.__sklearn_is_fitted__()
        self._refuse_splitter("partial_fit")
        rows = self._rows(X, y, sample_weight, groups, reset=not started)
        if classes is not None:
            declared = encode_classes(as_labels(classes))[0]
            if len(unknown := np.setdiff1d(rows.labels, declared)):
                raise ValueError(f"y holds the label {show(unknown[0])}, which classes lacks.")
            labels, _, places = unite(declared, rows.labels)
            rows = replace(rows, labels=labels, codes=places[rows.codes])
        seen = self._seen.plus(rows) if started else RowsSoFar.of(rows, self._seed())
        if not isinstance(seen.data, Summary):
            settings.check_without_rows()
        self._seen, self._pending = seen, settings
        self.__dict__.pop("_model", None)
        return self

    def transform(self, X: Any) -> Array:
        """Project rows on the fitted axes.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n)

        Returns
        -------
        (rows, k)
        """
        return self._apply(X, "axes")

    @property
    def model_(self) -> FittedModel:
        if "_model" not in vars(self) and "_pending" in vars(self):
            if isinstance(data := self._seen.data, Summary):
                self._model = fitting.fit(data, self._pending, self._folds(data))
            elif data:
                self._model = fitting.fit_statistics(data, self._pending)
        return super().model_

    @property
    def classes_(self) -> Labels:
        """Known after each batch, so reading it starts no search."""
        if "_pending" in vars(self) and self._seen.data:
            return self._seen.data.labels
        return self.model_.classes_

    @property
    def statistics_(self) -> ClassStatistics | None:
        check_is_fitted(self)
        return self._seen.statistics

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self.n_components == 1  # one axis can't part any three
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self) or "_pending" in vars(self)

    def _settings(self) -> Settings:
        return Settings.of(self)

    def _forget(self) -> None:
        for name in ("_model", "_pending", "_seen", "feature_names_in_"):
            self.__dict__.pop(name, None)


class BayesClassifier(BayesProjection):
    """An ensemble of Gaussian mixture classifiers, with calibrated probabilities and no tuning.

    One member has Gaussians on linear axes. Where cross-validation shows a gain, it is averaged
    with an additive member, whose axes are sums of learnt curves, one for each column. It takes raw
    features, with missing values and categories, and has the attributes of `BayesProjection`.

    Parameters
    ----------
    priors : sequence in the order of `classes_`, mapping by label, "balanced" or None
        None takes the classes' proportions.
    costs : (m, m) with a row for each true class, mapping `{(true, given): cost}`, or None
        Labels, and every validated choice, minimise the expected cost. In a mapping, a mistake
        left out costs 1.
    preprocess : str, list of str or None
        Operations on each row's spectrum, such as "snv,derivative1", from snv, smooth, derivative1,
        derivative2, sum, sqrt, log and clr. ":11" after a filter sets its window. "auto" protects
        smooth spectra against drift, transforms counts, and leaves other tables alone.
    cv : int, splitter, iterable of (train, test) or None
        The splits on which every "auto" is decided. None makes seeded, stratified folds that
        keep `groups` together.
    random_state : int, RandomState or None
        Seeds the folds, and the sample that is drawn from a large input.
    n_components : int or "auto"
        The number of axes; "auto" is generous. A number leaves out the additive member.
    n_subclasses : int or "auto"
        The most Gaussians to a class. A number leaves out the additive member.
    warp : bool or "auto"
        Whether to pass each feature through a monotone map that draws in long tails.

    See Also
    --------
    BayesProjection : A few linear axes, to plot or to pass to another model.
    BayesSelector : A few of the original features.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> BayesClassifier().fit(X, y).predict([[5.0, 3.4, 1.5, 0.2]])
    array([0])
    """

    def __init__(
        self,
        *,
        priors: Any = None,
        costs: Any = None,
        preprocess: Spec | None = "auto",
        cv: Any = None,
        random_state: Any = 0,
        n_components: int | Auto = "auto",
        n_subclasses: int | Auto = "auto",
        warp: bool | Auto = "auto",
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.preprocess = preprocess
        self.cv = cv
        self.random_state = random_state
        self.n_components = n_components
        self.n_subclasses = n_subclasses
        self.warp = warp

    def _settings(self) -> ClassifierSettings:
        return ClassifierSettings.of(self)
