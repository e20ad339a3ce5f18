"""A fitted model as plain data: its stages, in the order in which a row passes through them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.model.columns.stage import Columns
from bayesproj.model.context import Context
from bayesproj.model.costs import costs_for
from bayesproj.model.decision import Decision
from bayesproj.model.priors import priors_for
from bayesproj.model.record import Features, FitRecord
from bayesproj.model.typicality.stage import Typicality
from bayesproj.model.warp import Warp
from bayesproj.runtime.arrays import Floats, Labels

Model = TypeVar("Model")

_PLAIN = Columns.plain(0)  # stands for as many plain columns as there are features


class PriorChange(NamedTuple, Generic[Model]):
    """A model under new priors, and how far the best error can have moved.

    `bound` is ‖new − old‖₁ (Peters' theorem). It holds for fixed Gaussians and globally best
    axes; it says nothing about held-out error.
    """

    model: Model
    bound: float


@dataclass(frozen=True, eq=False)
class Stages:
    """All that a model file holds. `FittedModel` describes each stage, and applies them."""

    classes_: Labels
    components_: Floats
    centre_: Floats
    gaussians: GaussianClasses
    features: Features
    record: FitRecord = field(default_factory=FitRecord)
    decision: Decision = field(default_factory=Decision)
    warp: Warp | None = None
    context: Context | None = None
    colours: tuple[str | None, ...] | None = None
    typicality_stage: Typicality | None = None
    columns: Columns = _PLAIN

    def __post_init__(self) -> None:
        if self.columns is _PLAIN:
            object.__setattr__(self, "columns", Columns.plain(len(self.centre_)))

    @property
    def n_components_(self) -> int:
        return len(self.components_)

    @property
    def n_features_in_(self) -> int:
        return self.columns.n_columns

    @property
    def priors_(self) -> Floats:
        return self.gaussians.priors

    @property
    def costs_(self) -> Floats | None:
        return self.decision.costs

    @property
    def temperature(self) -> float:
        return self.decision.temperature

    @property
    def held_out_error_(self) -> float | None:
        return self.record.held_out_error

    @cached_property
    def bayes_error_(self) -> float:
        """The model's own error: what it would be if the classes were exactly these Gaussians."""
        from bayesproj.criteria.error import bayes_error

        # Each point is scored by every Gaussian, so a large mixture gets fewer.
        most = min(max(2**21 // len(self.gaussians.means), 2**12), 2**17)
        return bayes_error(self.gaussians, rtol=1e-2, max_points=most).value

    @cached_property
    def scorer(self) -> Scorer:
        return self.decision.scorer(self.gaussians)

    def with_priors(self, priors: Any) -> PriorChange[Self]:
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
        gaussians = self.gaussians.with_priors(priors_for(self.classes_, priors))
        decision = self.decision
        if decision.calibration_priors is None:
            decision = replace(decision, calibration_priors=self.priors_)
        model = replace(self, gaussians=gaussians, decision=decision, record=self._unmeasured)
        return PriorChange(model, float(np.abs(gaussians.priors - self.priors_).sum()))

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

    def narrowed(self) -> Self:
        """A selection as a model of its own columns alone, so that only they need be read."""
        columns = self.features.selected
        if columns is None:
            return self
        return replace(
            self,
            components_=self.components_[:, columns],
            centre_=self.centre_[list(columns)],
            features=self.features.narrowed(),
            columns=self.columns.narrowed(columns),
        )

    @property
    def _unmeasured(self) -> FitRecord:
        return replace(self.record, held_out_error=None, error_by_dimension=())
