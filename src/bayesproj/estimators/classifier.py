"""The estimator for those who only want the lowest error."""

from typing import Any

from bayesproj.estimators.projection import BayesProjection
from bayesproj.model.preprocessing import Spec
from bayesproj.projection.settings import ClassifierSettings
from bayesproj.runtime.options import Auto


class BayesClassifier(BayesProjection):
    """A Gaussian mixture classifier with nothing to tune.

    It is `BayesProjection` with other defaults, and has the same methods and attributes.
    Validation decides how many Gaussians each class gets, whether to warp the features, and how
    long to train the Gaussians on the rows. Small, wide and truly Gaussian tables keep one
    Gaussian to a class. It takes raw features, with missing values and categories.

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
        The number of axes. "auto" takes a generous number, not the fewest that will do.
    n_subclasses : int or "auto"
        Gaussians to a class. A class too small for that many gets fewer.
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
