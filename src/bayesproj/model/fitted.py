"""A fitted model applied to rows. That needs NumPy alone."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.model.columns.step import Columns
from bayesproj.model.context import Context
from bayesproj.model.decision import Decision, Decisions, Rejection, costs_for, priors_for
from bayesproj.model.device import labels_at, on_device
from bayesproj.model.ensemble import Ensemble
from bayesproj.model.methods import ClassifierMethods, Output
from bayesproj.model.novelty.record import Novelty
from bayesproj.model.novelty.scorer import NoveltyScorer
from bayesproj.model.prediction import block_decisions, block_outputs, map_blocks
from bayesproj.model.preprocessing import Preprocessing
from bayesproj.model.record import Features, FitRecord
from bayesproj.model.step import ColumnChoice, Step, Warp
from bayesproj.model.unlike import CHECKED_ROWS, UnlikeWarning, complaints
from bayesproj.runtime import arrays
from bayesproj.runtime.arrays import Array, Floats, Labels, Mask
from bayesproj.runtime.files import PathLike
from bayesproj.runtime.wording import listing
from bayesproj.statistics.data_frames import by_name, column_names, read_matrix
from bayesproj.statistics.dataset import Imagery


class PriorChange(NamedTuple):
    """A model under new priors, and how far the best error can have moved.

    `bound` is ‖new − old‖₁ (Peters' theorem). It holds for fixed Gaussians and globally best
    axes; it says nothing about held-out error.
    """

    model: "FittedModel"
    bound: float


@dataclass(frozen=True, eq=False)
class FittedModel(ClassifierMethods):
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
        return self.features.count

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
        return self._apply(X, "axes")

    def predict_codes(self, X: Any) -> Array:
        """As `predict`, but each label's position in `classes_`, and with no warning."""
        return self.positional._apply(X, "codes")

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
        reject = self.decision.rejection(reject)
        self._check_names(X, stacklevel=3)

        def decided(block: Floats) -> Decisions:
            return block_decisions(self, block, reject, confidence, probabilities, typicality)

        return Decisions(*map_blocks(decided, arrays.to_host(self.matched(X)), self.ensemble.width))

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
            first = replace(self.ensemble.first, gaussians=self.gaussians.with_priors(fitted))
            model = replace(self, ensemble=Ensemble((first,), floor=self.ensemble.floor))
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
        from bayesproj.model.file import save

        save(self, path)

    def with_first_member(self, **changes: Any) -> Self:
        """The model with these attributes of its first member replaced."""
        members = replace(self.ensemble.first, **changes), *self.ensemble.members[1:]
        return replace(self, ensemble=replace(self.ensemble, members=members))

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

    def _check_names(self, X: Any, stacklevel: int) -> None:
        names = self.features.names
        if names is not None and not self.by_position and column_names(X) is None:
            message = f"X has no column names, so they are taken by position as {listing(names)}."
            warnings.warn(message, stacklevel=stacklevel)

    def _apply(self, X: Any, output: Output) -> Array:
        self._check_names(X, stacklevel=4)
        if arrays.is_dask(X):
            from bayesproj.model.lazy import map_rows

            return map_rows(self, X, output)
        X = self.matched(X)
        if output == "labels" and self.decision.reject:  # a model of one class
            return arrays.to_device(np.where(self.positional.decide(X).codes == 0, 1, -1), X)
        results = self._outputs(X, "codes" if output == "labels" else output)
        if output in ("labels", "probabilities"):
            step = X.shape[0] // CHECKED_ROWS | 1  # odd, in case two kinds of row alternate
            sample = self.columns_read(arrays.to_host(X[::step, :]))
            for complaint in complaints(self.narrowed(), sample):
                warnings.warn(complaint, UnlikeWarning, stacklevel=3)
        return labels_at(self.classes_, results) if output == "labels" else results

    def _outputs(self, X: Array, output: Output) -> Array:
        if arrays.is_foreign(X):
            return on_device(self, X, output, partial(self._outputs, output=output))
        width = self.n_components_ if output == "axes" else self.ensemble.width
        return map_blocks(lambda block: [block_outputs(self, block, output)], X, width)[0]
