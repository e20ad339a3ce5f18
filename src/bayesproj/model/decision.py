"""The last stage: from class densities to probabilities, and from those to a label."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses, checked_priors
from bayesproj.gaussians.scoring import Scorer
from bayesproj.model.costs import costs_for, regrets_of
from bayesproj.runtime.arrays import Array, Floats, Labels, namespace, to_device
from bayesproj.runtime.documents import Fields

#: Which rows get no label: those grossly unlike every class, those below a typicality, or none.
Rejection: TypeAlias = Literal["gross"] | float | None


class Decisions(NamedTuple):
    """What `FittedModel.decide` makes of some rows. What was not asked for is None.

    Attributes
    ----------
    codes : (rows,) each label's position in `classes_`. With m classes, m marks a rejected row,
        and m + 1 one with too little left.
    confidence : (rows,) the probability of the label given, or that a rejected row would have had
    probabilities : (rows, m)
    typicality : (rows,) a p-value for "this row comes from one of the classes"
    """

    codes: Array
    confidence: Array = None
    probabilities: Array = None
    typicality: Array = None


@dataclass(frozen=True, eq=False)
class Decision:
    """How scores are calibrated, and what mistakes cost.

    Attributes
    ----------
    temperature : what log probabilities are divided by, to calibrate them
    costs : (m, m), a row for each true class; None if every mistake costs the same
    calibration_priors : (m,) the priors under which the temperature was chosen, if the model's
        have been changed since
    """

    temperature: float = 1.0
    costs: Floats | None = None
    calibration_priors: Floats | None = None

    def scorer(self, gaussians: GaussianClasses) -> Scorer:
        """A scorer whose probabilities follow Bayes' rule from the calibrated ones.

        The temperature T divides the log prior too. Scoring with the prior π₀ (π / π₀)^T therefore
        multiplies the probabilities calibrated under π₀ by exactly π / π₀.
        """
        if self.calibration_priors is None:
            return Scorer(gaussians, self.temperature)
        possible = gaussians.priors > 0
        new, old = gaussians.priors[possible], self.calibration_priors[possible]
        old = np.where(old > 0, old, new)
        logs = np.log(old) + self.temperature * np.log(new / old)
        tempered = np.zeros(len(possible))
        tempered[possible] = np.maximum(np.exp(logs - logs.max()), 1e-300)
        return Scorer(gaussians.with_priors(tempered / tempered.sum()), self.temperature)

    def choose(self, probabilities: Array) -> Array:
        """The class of least expected cost, (rows,), given probabilities (m, rows)."""
        xp = namespace(probabilities)
        if self.costs is None:
            return xp.argmax(probabilities, axis=0)
        costs = xp.astype(to_device(self.costs.T, probabilities), probabilities.dtype)
        return xp.argmin(costs @ probabilities, axis=0)

    def merits(self, log_probabilities: Array) -> Array:
        """Scores (rows, m) whose largest is what `choose` takes: minus the log expected regret."""
        if self.costs is None:
            return log_probabilities
        xp = namespace(log_probabilities)
        regrets = to_device(regrets_of(self.costs), log_probabilities)
        return -xp.log(xp.exp(log_probabilities) @ regrets + 1e-300)

    def fields(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_fields(fields: Fields, labels: Labels) -> "Decision":
        if (temperature := fields.number("temperature")) <= 0:
            raise ValueError('"temperature" must be above 0.')
        m, costs, priors = len(labels), None, None
        if fields.has("costs"):
            costs = costs_for(labels, fields.array("costs", (m, m)))
        if fields.has("calibration_priors"):
            priors = checked_priors(fields.array("calibration_priors", (m,)), m)
        return Decision(temperature, costs, priors)


def check_rejection(reject: Rejection) -> None:
    if reject is None or reject == "gross":
        return
    if isinstance(reject, str) or not 0 < reject <= 0.5:
        raise ValueError(
            f"the rejection level is {reject!r}, but must be above 0 and at most 0.5. It is the "
            "share of genuine rows to give up: 0.01 leaves about one in a hundred unlabelled."
        )
