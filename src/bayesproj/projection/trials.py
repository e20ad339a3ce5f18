"""A trial is one way of fitting, carried out in every fold and scored on the rows held out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.projection.problem import RACE_STEPS, Candidate, Origin, Problem
from bayesproj.projection.settings import Settings
from bayesproj.projection.workspace import Workspace, affordable_rows
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import thread_map
from bayesproj.statistics.sampling import thinned
from bayesproj.statistics.summary import Summary
from bayesproj.validation.scores import Score, Validation
from bayesproj.validation.splits import Split

Result = TypeVar("Result")

#: With fewer values than this in a fold, threads would only queue for the interpreter.
_THREADED_VALUES = 2**18


@dataclass(frozen=True, eq=False)
class Trial:
    """The workspace and the axes of each fold, with how they were found and how they scored."""

    spaces: list[Workspace]
    found: list[Candidate]
    k: int
    shrinkage: Shrinkage
    n_steps: int
    score: Score


class Trials:
    """Makes trials on one set of folds."""

    def __init__(
        self, summary: Summary, splits: list[Split], priors: Floats, settings: Settings
    ) -> None:
        self._settings = settings
        self._threaded = len(splits[0].train) * summary.n_features >= _THREADED_VALUES
        width = settings.least_width(summary.n_features)
        self.spaces = self._each(
            lambda split: Workspace.of(summary.subset(split.train), priors, width), splits
        )
        budget = affordable_rows(len(priors)) // len(splits)
        held = [
            space.frame.place(
                summary.sample.take(test[thinned(summary.sample.codes[test], budget)])
            )
            for space, (_, test) in zip(self.spaces, splits, strict=True)
        ]
        self.validation = Validation(held, priors)

    def fresh(
        self,
        spaces: list[Workspace],
        k: int,
        shrinkage: Shrinkage,
        n_steps: int,
        origins: Sequence[Origin],
        given: Trial | None = None,
    ) -> Trial:
        """Search from the origins, and from the axes of `given` if that is not None.

        Only the first fold tries every start. The others follow its choice, with their own rows.
        """
        problems = [Problem(space, shrinkage) for space in spaces]
        heat = min(n_steps, RACE_STEPS)

        def start(fold: int, origin: Origin) -> Candidate:
            if origin != "given":
                return problems[fold].start(k, origin)
            assert given is not None
            grown = problems[fold].grown(given.found[fold].axes, k)
            return grown if n_steps else problems[fold].descend_bound(grown)

        starts = problems[0].starts(k, origins) + ([start(0, "given")] if given else [])
        winner = problems[0].race(starts, heat)
        found = self._each(
            lambda fold: (
                problems[fold].refine(start(fold, winner.origin), 0, n_steps)
                if fold
                else problems[0].refine(winner, heat, n_steps)
            ),
            range(len(spaces)),
        )
        return self._scored(spaces, found, k, shrinkage, n_steps)

    def continued(self, trial: Trial, shrinkage: Shrinkage, first: int, last: int) -> Trial:
        """From a trial's axes, steps `first` to `last` of refinement; or if none, the criterion."""

        def advance(fold: int) -> Candidate:
            problem, start = Problem(trial.spaces[fold], shrinkage), trial.found[fold]
            if last:
                return problem.refine(start, first, last)
            if start.origin == "perturbation":
                return problem.start(trial.k, start.origin)
            return problem.descend_bound(start._replace(origin="given"))

        found = self._each(advance, range(len(trial.spaces)))
        return self._scored(trial.spaces, found, trial.k, shrinkage, last)

    def reclassified(self, trial: Trial, shrinkage: Shrinkage) -> Trial:
        """A trial's axes as they are, under a classifier with this shrinkage."""
        score = self.validation.score(classifier(trial.spaces, trial.found, shrinkage))
        return Trial(trial.spaces, trial.found, trial.k, shrinkage, trial.n_steps, score)

    def light(self, k: int, shrinkage: Shrinkage) -> Shrinkage:
        """What axes are judged under: k dimensions need far less shrinking than the search did."""
        return self._settings.shrinkage(Shrinkage(float(k), shrinkage.ridge / 10))

    def _scored(
        self,
        spaces: list[Workspace],
        found: list[Candidate],
        k: int,
        shrinkage: Shrinkage,
        n_steps: int,
    ) -> Trial:
        score = self.validation.score(classifier(spaces, found, self.light(k, shrinkage)))
        return Trial(spaces, found, k, shrinkage, n_steps, score)

    def _each(self, function: Callable[..., Result], folds: Sequence[object]) -> list[Result]:
        return thread_map(function, folds) if self._threaded else list(map(function, folds))


def classifier(
    spaces: list[Workspace], found: list[Candidate], shrinkage: Shrinkage
) -> list[tuple[Floats, GaussianClasses]]:
    """Each fold's axes, with its classes on them."""
    return [
        (axes, space.projected(axes, shrinkage))
        for space, (_, axes, _) in zip(spaces, found, strict=True)
    ]
