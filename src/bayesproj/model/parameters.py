"""How to fit a Gaussian member: what validation chooses, the file stores and a refit takes."""

from typing import Any, Literal, NamedTuple, TypeAlias

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.runtime.documents import Fields

#: Where axes come from: descents from several starts, one eigenproblem on means and covariances,
#: the single features whose variances differ, the perturbation solver, or ridge regressions.
Start: TypeAlias = Literal["search", "spectral", "features", "perturbation", "penalised"]


class MemberParameters(NamedTuple):
    """With the rows, these determine a Gaussian member.

    Attributes
    ----------
    n_axes : k
    pooling, ridge : the shrinkage under which the axes are sought; see `BayesProjection`
    start : where the axes come from
    refinement_steps : steps of descent on the rows' loss, in the axes
    classifier_pooling, classifier_ridge : the shrinkage of the Gaussians on those axes
    n_subclasses : the most Gaussians to a class
    training_steps : steps of descent on the rows' loss, in the Gaussians and axes together
    warp : whether the features are warped first
    temperature : what log probabilities are divided by, to calibrate them
    criterion : what a search for axes minimises before any refinement
    moments_only : whether the axes are the best for the Gaussians themselves, as in the papers,
        with no descent on the rows at any stage
    """

    n_axes: int
    pooling: float = 0.0
    ridge: float = 0.0
    start: Start = "search"
    refinement_steps: int = 0
    classifier_pooling: float = 0.0
    classifier_ridge: float = 0.0
    n_subclasses: int = 1
    training_steps: int = 0
    warp: bool = False
    temperature: float = 1.0
    criterion: Literal["bayes", "bhattacharyya"] = "bayes"
    moments_only: bool = False

    @property
    def shrinkage(self) -> Shrinkage:
        return Shrinkage(self.pooling, self.ridge)

    @property
    def classifier_shrinkage(self) -> Shrinkage:
        return Shrinkage(self.classifier_pooling, self.classifier_ridge)

    @property
    def own_variances(self) -> bool:
        """Whether the axes are single features, in which each class keeps its own variance."""
        return self.start == "features" and not self.refinement_steps

    def with_shrinkage(self, shrinkage: Shrinkage) -> "MemberParameters":
        return self._replace(pooling=float(shrinkage.pooling), ridge=float(shrinkage.ridge))

    def with_classifier_shrinkage(self, shrinkage: Shrinkage) -> "MemberParameters":
        pooling, ridge = map(float, shrinkage)
        return self._replace(classifier_pooling=pooling, classifier_ridge=ridge)

    @staticmethod
    def from_fields(fields: Fields) -> "MemberParameters":
        """Any field that is absent has its default."""
        defaults = MemberParameters(0)._asdict()
        values: dict[str, Any] = {
            name: fields.scalar(name, type(default)) if fields.has(name) else default
            for name, default in defaults.items()
        }
        if values["temperature"] <= 0:
            raise ValueError('"temperature" must be above 0.')
        return MemberParameters(**values)
