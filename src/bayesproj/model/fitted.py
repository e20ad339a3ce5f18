"""A fitted model applied to rows. That needs NumPy alone."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import log_softmax, softmax
from bayesproj.model.blocks import map_blocks
from bayesproj.model.columns.limits import Screened
from bayesproj.model.columns.step import Columns
from bayesproj.model.context import Context
from bayesproj.model.costs import costs_for
from bayesproj.model.decision import Decision, Decisions, Rejection, check_rejection
from bayesproj.model.device import Output, labels_at, on_device
from bayesproj.model.ensemble import Ensemble, Member
from bayesproj.model.file import VERSION, model_fields, model_parts
from bayesproj.model.novelty.record import Novelty
from bayesproj.model.novelty.scorer import NoveltyScorer
from bayesproj.model.preprocessing import Preprocessing
from bayesproj.model.priors import priors_for
from bayesproj.model.record import Features, FitRecord
from bayesproj.model.rejection import gross_rows, read_both_ways
from bayesproj.model.step import ColumnChoice, Step
from bayesproj.model.unlike import CHECKED_ROWS, UnlikeWarning, complaints
from bayesproj.model.warp import Warp
from bayesproj.runtime.arrays import (
    Array,
    Floats,
    Indices,
    Labels,
    Mask,
    is_dask,
    is_foreign,
    require_finite,
    to_device,
    to_host,
)
from bayesproj.runtime.documents import read_document, write_document
from bayesproj.runtime.files import PathLike
from bayesproj.runtime.quoting import listing
from bayesproj.statistics.data_frames import by_name, column_names, read_matrix
from bayesproj.statistics.imagery import Imagery


class PriorChange(NamedTuple):
    """A model under new priors, and how far the best error can have moved.

    `bound` is ‖new − old‖₁ (Peters' theorem). It holds for fixed Gaussians and globally best
    axes; it says nothing about held-out error.
    """

    model: "FittedModel"
    bound: float


@dataclass(frozen=True, eq=False)
class FittedModel:
    """What `load` returns and the estimators hold: plain data that labels and projects rows.

    A row passes through the `steps`. Each member of the `ensemble` then gives it probabilities,
    and the `decision` turns their weighted average into a label.

    X is an array, a data frame or a Dask collection with the n columns of the training data, which
    may have missing values. Where both have names, the columns are matched by name. If only the
    model has names, it warns that it takes the columns by position.

    Attributes
    ----------
    classes_ : (m,) the labels, sorted
    features : what is known of the input columns
    steps : maps of those columns that every member shares, such as preprocessing or a selection
    ensemble : the members and their weights
    decision : the priors and the costs, which are also `priors_` (m,) and `costs_` (m, m) or None
    record : how the model came about
    novelty : where genuine rows lie
    context, colours : for maps, how neighbours count and each class's "#rrggbb"; or None
    imagery : what is remembered of the training scene, such as its dates; or None
    feature_importances_ : (n,) each column's share in the decisions; None without training rows
    by_position : whether X is known to have the columns in order, so that it needs no names
    columns, warp : the first member's own steps, which turn columns into d finite features
    components_, centre_ : (k, d) and (d,); features x become `components_ @ (x - centre_)`
    gaussians : the first member's classes on the k axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from bayesproj import BayesClassifier
    >>> model = BayesClassifier().fit(*load_iris(return_X_y=True)).model_
    >>> model.decide([[5.0, 3.4, 1.5, 0.2], [9.0, 0.1, 0.1, 5.0]]).codes.tolist()  # 3: no class
    [0, 3]
    """

    classes_: Labels
    features: Features
    steps: tuple[Step, ...]
    ensemble: Ensemble
    decision: Decision
    record: FitRecord
    novelty: Novelty
    context: Context | None = None
    colours: tuple[str | None, ...] | None = None
    imagery: Imagery | None = None
    feature_importances_: Floats | None = None
    by_position: bool = False

    @property
    def n_features_in_(self) -> int:
        return len(self.features.minimum)

    @property
    def n_components_(self) -> int:
        return len(self.ensemble.first.components)

    @property
    def columns(self) -> Columns:
        return self.ensemble.first.columns

    @property
    def warp(self) -> Warp | None:
        return self.ensemble.first.warp

    @property
    def components_(self) -> Floats:
        return self._over_all_columns(self.ensemble.first.components)

    @property
    def centre_(self) -> Floats:
        return self._over_all_columns(self.ensemble.first.centre)

    @cached_property
    def gaussians(self) -> GaussianClasses:
        return self.ensemble.first.gaussians.with_priors(self.priors_)

    @property
    def temperature(self) -> float:
        return self.ensemble.first.parameters.temperature

    @property
    def priors_(self) -> Floats:
        return self.decision.priors

    @property
    def costs_(self) -> Floats | None:
        return self.decision.costs

    @property
    def held_out_error_(self) -> float | None:
        return self.record.held_out_error

    @property
    def selected(self) -> tuple[int, ...] | None:
        """The numbers of the columns that a selection chose; None for any other model."""
        return next((step.columns for step in self.steps if isinstance(step, ColumnChoice)), None)

    @property
    def preprocessing(self) -> Preprocessing | None:
        """The step that transforms spectra or counts, if there is one. Its `spec` names it."""
        return next((step for step in self.steps if isinstance(step, Preprocessing)), None)

    @cached_property
    def bayes_error_(self) -> float:
        """The model's own error: what it would be if the classes were exactly these Gaussians."""
        from bayesproj.criteria.error import bayes_error

        # Each point is scored by every Gaussian, so a large mixture gets fewer.
        most = min(max(2**21 // len(self.gaussians.means), 2**12), 2**17)
        return bayes_error(self.gaussians, rtol=1e-2, max_points=most).value

    def transform(self, X: Any) -> Array:
        """Project rows on the model's axes.

        Parameters
        ----------
        X : (rows, n)

        Returns
        -------
        (rows, k)
        """
        names = [f"axis{axis + 1}" for axis in range(self.n_components_)]
        return self._apply(X, "axes", names)

    def predict(self, X: Any) -> Array:
        """Give each row its most probable label, or under costs that of least expected cost.

        Parameters
        ----------
        X : (rows, n)

        Returns
        -------
        (rows,)
            Numeric labels stay on X's device. A model of one class gives 1, or -1 for an outlier.

        Warns
        -----
        UnlikeWarning
            If the rows are unlike the training data. They are labelled all the same.
        """
        self._mind_names(X)
        if is_dask(X):
            return _lazily(self.positional.predict, X)
        X = self.matched(X)
        if self.decision.reject:
            return to_device(np.where(self.positional.decide(X).codes == 0, 1, -1), X)
        codes = self._outputs(X, "codes")
        self._warn_if_unlike(X)
        return labels_at(self.classes_, codes) if is_foreign(X) else self.classes_.take(codes)

    def predict_codes(self, X: Any) -> Array:
        """As `predict`, but each label's position in `classes_`, and with no warning."""
        return self._outputs(self.matched(X), "codes")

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
        if is_dask(X):
            return self._apply(X, "probabilities", self.classes_)
        self._mind_names(X)
        probabilities = self._outputs(X := self.matched(X), "probabilities")
        self._warn_if_unlike(X)
        return probabilities

    def predict_log_proba(self, X: Any) -> Array:
        """The log of `predict_proba`, finite even where that is 0."""
        return self._apply(X, "log_probabilities", self.classes_)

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
            return _lazily(self.positional.decision_function, X, None if two else self.classes_)
        X = self.matched(X)
        scores = self.decision.merits(self._outputs(to_host(X), "log_probabilities").T)
        return to_device(scores[1] - scores[0] if two else scores.T, X)

    def typicality(self, X: Any, *, by_class: bool = False) -> Array:
        """Give each row a p-value for "it comes from one of the classes", or one for each class.

        That is the share of held-out training rows that lay at least as far from the nearest class,
        or from their own, in all of the features that the model reads. A model that had no rows to
        hold out measures against a chi-square.

        Parameters
        ----------
        X : (rows, n)
        by_class : bool

        Returns
        -------
        (rows,), or by class (rows, m)
            Uniform from 0 to 1 for genuine rows. NaN where too little of a row is left.
        """
        self._mind_names(X)
        if is_dask(X):
            method = partial(self.positional.typicality, by_class=by_class)
            return _lazily(method, X, self.classes_ if by_class else None, "typicality")

        def p_values(block: Floats) -> list[Floats]:
            return [self.novelty_scorer.typicality(self.through_steps(block), by_class)]

        X = self.matched(X)
        return to_device(map_blocks(p_values, to_host(X), self.ensemble.width)[0], X)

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
            below this level, which is about that share of genuine rows; or none. For a model of
            one class, "gross" stands for the level that it was fitted with.
        confidence, probabilities, typicality : bool
            What to return beside the codes.

        Returns
        -------
        Decisions
            NumPy arrays `codes`, `confidence`, `probabilities` and `typicality`. A code is a
            position in `classes_`; m marks a rejected row, and m + 1 one with too little left.
        """
        check_rejection(reject := self.decision.rejection(reject))
        self._mind_names(X)
        decided = partial(self._decide, reject, confidence, probabilities, typicality)
        return Decisions(*map_blocks(decided, to_host(self.matched(X)), self.ensemble.width))

    def with_priors(self, priors: Any) -> PriorChange:
        """The same axes and Gaussians under other priors. Probabilities move by Bayes' rule.

        Parameters
        ----------
        priors : sequence in the order of `classes_`, mapping by label, or "balanced"

        Returns
        -------
        model : FittedModel
            It has no held-out error, since none was measured under these priors.
        bound : float
            ‖new − old‖₁, Peters' bound on how far the best error can have moved.
        """
        priors, fitted = priors_for(self.classes_, priors), self.decision.fitted_priors
        model = self
        if priors[fitted == 0].any():  # Bayes' rule can't raise a probability of 0, so score anew
            fitted = np.where(fitted > 0, fitted, priors)
            fitted /= fitted.sum()
            model = self.with_first_member(gaussians=self.gaussians.with_priors(fitted))
        decision = replace(self.decision, priors=priors, fitted_priors=fitted)
        model = replace(model, decision=decision, record=self._unmeasured)
        return PriorChange(model, float(np.abs(priors - self.priors_).sum()))

    def with_costs(self, costs: Any) -> Self:
        """The same probabilities, with labels that minimise other costs.

        Parameters
        ----------
        costs : (m, m) with a row for each true class, mapping `{(true, given): cost}`, or None
            In a mapping, a mistake left out costs 1. None makes every mistake cost the same.

        Returns
        -------
        FittedModel
            It has no held-out error, since none was measured under these costs.
        """
        decision = replace(self.decision, costs=costs_for(self.classes_, costs))
        return replace(self, decision=decision, record=self._unmeasured)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, atomically. `bayesproj.load` reads it back.

        Parameters
        ----------
        path : str or path
        """
        write_document(path, "model", VERSION, model_fields(self))

    def with_first_member(self, **changes: Any) -> Self:
        """The model with these attributes of its first member replaced."""
        members = replace(self.ensemble.first, **changes), *self.ensemble.members[1:]
        return replace(self, ensemble=replace(self.ensemble, members=members))

    def on_axes(self, combinations: Floats) -> Self:
        """The model whose first member has these combinations (j, k) of its axes as axes."""
        first = self.ensemble.first
        return self.with_first_member(
            components=combinations @ first.components,
            gaussians=first.gaussians.project(combinations),
        )

    def narrowed(self) -> "FittedModel":
        """The model of just the columns that need be read, which it takes by position."""
        return self._narrowed

    @cached_property
    def _narrowed(self) -> "FittedModel":
        if not (self.steps and isinstance(choice := self.steps[0], ColumnChoice)):
            return self.positional
        features = self.features.narrowed(choice.columns)
        imagery = self.imagery and self.imagery.narrowed(choice.columns)
        shares = self.feature_importances_
        return replace(
            self.positional,
            features=features,
            steps=self.steps[1:],
            imagery=imagery,
            feature_importances_=None if shares is None else shares[list(choice.columns)],
        )

    def columns_read(self, X: Floats) -> Floats:
        """Of rows that have every column, the columns of the `narrowed` model."""
        chooses = self.steps and isinstance(self.steps[0], ColumnChoice)
        return self.steps[0](X) if chooses else X

    @cached_property
    def positional(self) -> "FittedModel":
        """The model for a caller who has matched the columns, and so needs no warning."""
        return self if self.by_position else replace(self, by_position=True)

    def matched(self, X: Any) -> Array:
        """X as a matrix of the model's columns, with NaN where missing and codes for levels."""
        X = read_matrix(by_name(X, self.features.names), self.features.categories)[0]
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but the model has {self.n_features_in_}."
            )
        return X

    def through_steps(self, X: Floats) -> Floats:
        """A block of `matched` rows as the members take it."""
        for step in self.steps:
            X = step(X)
        return X

    def lacking(self, X: Floats) -> Mask:
        """Which of a block of `matched` rows have too little left to be labelled."""
        cells, complete, _ = self.columns.limits.screen(self.through_steps(X))
        return np.zeros(len(X), bool) if complete else self.columns.lacking(cells)

    def column_titles(self, names: Sequence[str] | None = None) -> list[str]:
        """What messages call the members' columns, from the input's `names` or the model's own."""
        names, columns = names or self.features.names, self.selected or range(self.n_features_in_)
        return [names[at] if names else f"column {at}" for at in columns]

    def inputs_for(self, columns: Indices) -> Indices:
        """The input columns on which these of the members' columns depend."""
        for step in reversed(self.steps):
            columns = step.inputs_for(columns)
        return columns

    @cached_property
    def novelty_scorer(self) -> NoveltyScorer:
        return NoveltyScorer(self.novelty, self.columns.with_priors(self.priors_), self.priors_)

    @property
    def _unmeasured(self) -> FitRecord:
        return replace(self.record, held_out_error=None, error_by_dimension=())

    def _over_all_columns(self, values: Floats) -> Floats:
        """A selection's values, with 0 for each column that it leaves out."""
        if self.selected is None:
            return values
        spread = np.zeros((*values.shape[:-1], self.n_features_in_))
        spread[..., self.selected] = values
        return spread

    def _mind_names(self, X: Any, depth: int = 3) -> None:
        names = self.features.names
        if names is not None and not self.by_position and column_names(X) is None:
            message = f"X has no column names, so they are taken by position as {listing(names)}."
            warnings.warn(message, stacklevel=depth)

    def _warn_if_unlike(self, X: Array) -> None:
        step = X.shape[0] // CHECKED_ROWS | 1  # odd, in case two kinds of row alternate
        sample = self.columns_read(to_host(X[::step, :]))
        for complaint in complaints(self.narrowed(), sample):
            warnings.warn(complaint, UnlikeWarning, stacklevel=3)

    def _apply(self, X: Any, output: Output, names: Sequence[Any] | Labels) -> Array:
        """An output with several columns, which `names` names in a Dask data frame."""
        self._mind_names(X, depth=4)
        if is_dask(X):
            return _lazily(partial(self.positional._apply, output=output, names=names), X, names)
        return self._outputs(self.matched(X), output)

    def _outputs(self, X: Array, output: Output) -> Array:
        if is_foreign(X):
            return on_device(self, X, output, partial(self._outputs, output=output))
        width = self.n_components_ if output == "axes" else self.ensemble.width
        return map_blocks(lambda block: [self._block_outputs(block, output)], X, width)[0]

    def _block_outputs(self, X: Floats, output: Output) -> Array:
        X, first = self.through_steps(X), self.ensemble.first
        screened = self.columns.limits.screen(X)
        if self.columns.imputer is None and not screened.complete:
            require_finite(X, self.narrowed().features.names)
            raise ValueError("X holds values too large to square. Are they a fill for nodata?")
        if output == "axes":
            return first.points(first.columns.features(screened)).T
        rows = first.project(screened) if self.ensemble.weights[0] else None
        if output == "codes" and (sole := self._sole_judge(screened)):
            return first.codes_at(rows) if rows else sole.codes(screened.cells)
        scores = self._scores(screened, rows and first.scores_at(rows))[0]
        if output == "codes":
            return self.decision.choose(softmax(scores))
        return (softmax if output == "probabilities" else log_softmax)(scores).T

    def _sole_judge(self, screened: Screened) -> Member | None:
        """The member whose own labels are the model's for these rows, which saves scoring them."""
        plain = self.decision.takes_most_probable and screened.outliers is None
        return self.ensemble.sole if plain else None

    def _scores(self, screened: Screened, first_scores: Floats | None) -> tuple[Floats, Indices]:
        """Log probabilities (m, rows) up to a constant, and the rows whose label is in doubt."""

        def score(cells: Floats, known: Floats | None = None) -> Floats:
            return self.decision.under_priors(self.ensemble.scores(cells, known))

        scores = score(screened.cells, first_scores)
        return scores, read_both_ways(scores, screened, self.columns.limits, score, self.priors_)

    def _decide(
        self, reject: Rejection, confidence: bool, probabilities: bool, typicality: bool, X: Floats
    ) -> Decisions:
        X, first, m = self.through_steps(X), self.ensemble.first, len(self.classes_)
        rows = first.project(screened := self.columns.limits.screen(X))
        best = np.empty(len(X), np.float32) if reject == "gross" else None
        shares: Array = None
        undecided: Indices = np.empty(0, np.intp)
        if self._sole_judge(screened) is first and not (confidence or probabilities):
            codes = first.codes_at(rows, best)
        else:
            scores, undecided = self._scores(screened, first.scores_at(rows, best))
            codes = self.decision.choose(shares := softmax(scores))
        own = shares[codes, np.arange(len(X))] if confidence else None
        codes = codes.astype(np.min_scalar_type(m + 1), copy=False)
        by_level = reject not in ("gross", None)
        p_values: Array = self.novelty_scorer.typicality(X) if typicality or by_level else None
        if best is not None:
            gross = gross_rows(self.novelty_scorer, first, screened, rows, best)
            codes[undecided] = codes[gross] = m
        elif by_level:
            codes[undecided] = codes[p_values < reject] = m
        if not screened.complete:
            codes[self.columns.lacking(screened.cells)] = m + 1
        shares = shares.T if probabilities else None
        return Decisions(codes, own, shares, p_values if typicality else None)


def _lazily(
    method: Callable[[Any], Array], X: Any, columns: Any = None, name: str = "predicted"
) -> Any:
    from bayesproj.model.lazy import map_rows

    return map_rows(method, X, None if columns is None else np.asarray(columns).tolist(), name)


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
    return FittedModel(**read_document(path, "model", VERSION, model_parts))
