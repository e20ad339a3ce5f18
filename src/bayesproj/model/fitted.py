"""A fitted model applied to rows. That needs NumPy alone."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesproj.model.blocks import map_blocks
from bayesproj.model.decision import Decisions, Rejection, check_rejection
from bayesproj.model.file import read_model, write_model
from bayesproj.model.passage import Passage
from bayesproj.model.stages import Stages
from bayesproj.model.unlike import UnlikeWarning, first_look
from bayesproj.runtime.arrays import Array, is_dask, namespace, to_device, to_host
from bayesproj.runtime.files import PathLike
from bayesproj.runtime.quoting import listing
from bayesproj.statistics.data_frames import column_names


@dataclass(frozen=True, eq=False)
class FittedModel(Stages):
    """What `load` returns and the estimators hold: plain data that labels and projects rows.

    X is an array, a data frame or a Dask collection with the n columns of the training data, which
    may have gaps. Where both have names, the columns are matched by name. If only the model has
    names, it warns that it takes the columns by position.

    Attributes
    ----------
    classes_ : (m,) the labels, sorted
    priors_, costs_ : (m,), and (m, m) or None
    columns : how the n columns become d finite features; for clean numbers they are the same
    warp : a monotone map of each feature, or None
    components_, centre_ : (k, d) and (d,); features x become `components_ @ (x - centre_)`
    gaussians : the classes on the k axes
    decision : the temperature that calibrates the probabilities, and the costs
    typicality_stage : where genuine rows lie; None if the model had no rows to hold out
    context, colours : for maps, how neighbours count and each class's "#rrggbb"; or None
    features, record : what is known of the columns and of the fit

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from bayesproj import BayesClassifier
    >>> model = BayesClassifier().fit(*load_iris(return_X_y=True)).model_
    >>> model.decide([[5.0, 3.4, 1.5, 0.2], [9.0, 0.1, 0.1, 5.0]]).codes.tolist()  # 3: no class
    [0, 3]
    """

    def transform(self, X: Any) -> Array:
        """Project rows on the model's axes.

        Parameters
        ----------
        X : (rows, n)

        Returns
        -------
        (rows, k)
        """
        self._mind_names(X)
        if is_dask(X):
            names = [f"axis{axis + 1}" for axis in range(self.n_components_)]
            return _lazily(self.transform, X, names)
        return self._map(self.passage.axes, X, self.n_components_)

    def predict(self, X: Any) -> Array:
        """Give each row its most probable label, or under costs that of least expected cost.

        Parameters
        ----------
        X : (rows, n)

        Returns
        -------
        (rows,)
            Numeric labels stay on X's device.

        Warns
        -----
        UnlikeWarning
            If most rows are grossly unlike every class. They are labelled all the same.
        """
        self._mind_names(X)
        if is_dask(X):
            return _lazily(self.predict, X)
        X = self.matched(X)
        codes = _stacked(self.passage.codes, X, self.scorer.width)
        if complaint := first_look(self.passage, X):
            warnings.warn(complaint, UnlikeWarning, stacklevel=2)
        if isinstance(codes, np.ndarray) or self.classes_.dtype.kind not in "biuf":
            return self.classes_.take(to_host(codes))
        # PyTorch can't index its wider unsigned types, so those go by way of a signed one.
        xp, labels = namespace(codes), to_device(self.classes_, codes)
        if self.classes_.dtype.kind == "u":
            signed = to_device(self.classes_.astype(np.int64), codes)
            return xp.astype(xp.take(signed, codes), labels.dtype)
        return xp.take(labels, codes)

    def predict_codes(self, X: Any) -> Array:
        """As `predict`, but each label's position in `classes_`, and with no warning."""
        return self._map(self.passage.codes, X)

    def predict_proba(self, X: Any) -> Array:
        """Give the calibrated probability of each class.

        Parameters
        ----------
        X : (rows, n)

        Returns
        -------
        (rows, m)
            In the order of `classes_`.
        """
        self._mind_names(X)
        if is_dask(X):
            return _lazily(self.predict_proba, X, self.classes_.tolist())
        return self._map(self.passage.probabilities, X)

    def predict_log_proba(self, X: Any) -> Array:
        """The log of `predict_proba`, finite even where that is 0."""
        self._mind_names(X)
        if is_dask(X):
            return _lazily(self.predict_log_proba, X, self.classes_.tolist())
        return self._map(self.passage.log_probabilities, X)

    def decision_function(self, X: Any) -> Array:
        """Scores that favour the label that `predict` gives.

        Parameters
        ----------
        X : (rows, n)

        Returns
        -------
        (rows, m), or (rows,) for two classes
            Log probabilities, or under costs minus the log of each label's expected regret. For two
            classes, the second's less the first's.
        """
        self._mind_names(X)
        two = len(self.classes_) == 2
        if is_dask(X):
            return _lazily(self.decision_function, X, None if two else self.classes_.tolist())
        scores = self.decision.merits(self.predict_log_proba(X))
        return scores[:, 1] - scores[:, 0] if two else scores

    def typicality(self, X: Any) -> Array:
        """Give each row a p-value for "it comes from one of the classes".

        That is the share of held-out training rows that lay at least as far from every class, in
        all of the features that the model reads. A model without `typicality_stage` measures on its
        axes alone, against a chi-square.

        Parameters
        ----------
        X : (rows, n)

        Returns
        -------
        (rows,)
            Uniform from 0 to 1 for genuine rows. NaN where too little of a row is left.
        """
        self._mind_names(X)
        if is_dask(X):
            return _lazily(self.typicality, X, name="typicality")
        X = self.matched(X)
        return to_device(self.decide(X, reject=None, typicality=True).typicality, X)

    def decide(
        self,
        X: Any,
        *,
        reject: Rejection = "gross",
        confidence: bool = False,
        probabilities: bool = False,
        typicality: bool = False,
    ) -> Decisions:
        """Label rows as the commands do, leaving out those that belong to no class.

        Parameters
        ----------
        X : (rows, n), in memory
        reject : "gross", float or None
            Rejects the rows that are grossly unlike every class; or those whose typicality is
            below this level, which is about that share of genuine rows; or none.
        confidence, probabilities, typicality : bool
            What to return beside the codes.

        Returns
        -------
        Decisions
            NumPy arrays `codes`, `confidence`, `probabilities` and `typicality`. A code is a
            position in `classes_`; m marks a rejected row, and m + 1 one with too little left.
        """
        check_rejection(reject)
        self._mind_names(X)

        def decided(block: Array) -> Decisions:
            return self.passage.decide(block, reject, confidence, probabilities, typicality)

        return Decisions(*map_blocks(decided, to_host(self.matched(X)), self.scorer.width))

    def matched(self, X: Any) -> Array:
        """X as a matrix of the model's columns, with NaN for gaps and codes for levels."""
        return self.columns.matrix(X, self.features.names)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, atomically. `bayesproj.load` reads it back.

        Parameters
        ----------
        path : str or path
        """
        write_model(self, path)

    @cached_property
    def passage(self) -> Passage:
        return Passage(self)

    def _mind_names(self, X: Any) -> None:
        """Warn a user who gives no names. The package's own callers have matched the columns."""
        names = self.features.names
        if names is None or sys._getframe(2).f_globals.get("__name__", "").startswith("bayesproj."):
            return
        if column_names(X) is None:
            message = f"X has no column names, so they are taken by position as {listing(names)}."
            warnings.warn(message, stacklevel=3)

    def _map(self, function: Callable[[Array], Array], X: Any, width: int = 0) -> Array:
        return _stacked(function, self.matched(X), width or self.scorer.width)


def _stacked(function: Callable[[Array], Array], X: Array, width: int) -> Array:
    return map_blocks(lambda block: [function(block)], X, width)[0]


def _lazily(
    method: Callable[[Any], Array], X: Any, columns: Any = None, name: str = "predicted"
) -> Any:
    from bayesproj.model.lazy import map_rows

    return map_rows(method, X, columns, name)


def load(path: PathLike) -> FittedModel:
    """Read a saved model, of any version so far. The file is JSON, and nothing in it is executed.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    FittedModel

    Raises
    ------
    ValueError
        If the file is not a whole and sound model. The message names the field.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_iris
    >>> from bayesproj import BayesProjection
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     BayesProjection(2).fit(*load_iris(return_X_y=True)).save(f"{folder}/model.json")
    ...     model = load(f"{folder}/model.json")
    >>> model.predict([[5.0, 3.4, 1.5, 0.2]])
    array([0])
    """
    return read_model(FittedModel, path)
