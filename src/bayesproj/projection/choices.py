"""Settling each "auto" in turn on validation rows, every trial starting from the best so far."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.record import CurvePoint
from bayesproj.projection.plan import Plan
from bayesproj.projection.problem import BALANCED, RACE_STEPS, SOFT_STEPS, Origin, Problem
from bayesproj.projection.settings import Settings
from bayesproj.projection.trials import Trial, Trials, classifier
from bayesproj.projection.workspace import Workspace
from bayesproj.runtime.arrays import Floats
from bayesproj.validation.sizes import MOST_AXES, explore, fewest_within_error

_RIDGES = (1e-8, 5e-4, 0.005, 0.03, 0.15, 0.6, 2.5, 10.0, 50.0)
_TRIAL_STEPS = 18
_LONGER_STEPS = (36, 56, 90)
#: With more than these, a fresh start beside the best axes so far costs more than it gains.
_FEW_GAUSSIANS, _FEW_AXES = 40, 4
_SUBCLASS_COUNTS = (2, 4, 8, 16)


class _Margins(NamedTuple):
    """Standard errors by which a change must win."""

    restraint: float
    freedom: float


_USUAL, _CAUTIOUS = _Margins(0.0, 0.5), _Margins(0.5, 1.0)


class Chooser:
    """Chooses the shrinkage, the subclasses, the number of axes and the length of refinement.

    Where validation is thin it begins from LDA's form (Fisher's classes − 1 axes, mostly pooled
    covariances, no refinement), and leaves that only on clear evidence.
    """

    def __init__(self, trials: Trials, space: Workspace, settings: Settings) -> None:
        self._trials, self._validation = trials, trials.validation
        self._space, self._settings = space, settings
        self._size = float(space.sizes.sum())
        self._mean_size = self._size / space.classes.n_classes
        refinement = settings.refinement
        self._thin = self._validation.is_thin
        self._margins = _CAUTIOUS if self._thin else _USUAL
        self._n_steps = 0 if self._thin else _TRIAL_STEPS
        if refinement != "auto":
            self._n_steps = min(refinement, SOFT_STEPS)
        self._least_axes = min(space.classes.n_classes - 1, MOST_AXES) if self._thin else 1
        self._fisher: Trial | None = None

    def plan(self) -> Plan:
        settings = self._settings
        best, n_subclasses, guide = self._before_dimension()
        curve: tuple[CurvePoint, ...] = ()
        if settings.n_components == "auto":
            curve, by_size = self._curve(best)
            best = by_size[fewest_within_error(curve)]
        if settings.refinement == "auto":
            best = (
                self._best_refinement(best)
                if best.k < self._space.width
                else replace(best, n_steps=0)
            )
        final = self._best_classifier(best)
        frames = self._space.frame, best.spaces[0].frame
        return Plan(
            best.k,
            best.shrinkage if best.k < self._space.width else final.shrinkage,
            final.shrinkage,
            best.n_steps if settings.refinement == "auto" else settings.refinement,
            frames[0].adopt(best.found[0].axes, frames[1]),
            best.found[0].origin,
            n_subclasses,
            None if guide is None else frames[0].adopt(guide, frames[1]),
            self._validation.temperature(classifier(final.spaces, final.found, final.shrinkage)),
            self._validation.honest_error(final.score),
            curve,
        )

    def curve(self, beyond: int) -> tuple[CurvePoint, ...]:
        """The validation error by number of axes, up to and past the given number."""
        return self._curve(self._before_dimension()[0], beyond)[0]

    def _before_dimension(self) -> tuple[Trial, int, Floats | None]:
        k = self._settings.n_components
        if k == "auto":  # a size at which the shrinkage that suits it suits most others
            k = max(min(max(self._space.classes.n_classes - 1, 2), 8, self._space.width - 1), 1)
            k = min(max(k, self._least_axes), self._space.width)
        best = self._best_shrinkage(self._first_trial(k))
        if self._settings.n_subclasses == 1 or self._settings.solver == "perturbation":
            return best, 1, None
        return self._best_subclasses(best)

    def _first_trial(self, k: int) -> Trial:
        """The best of three beginnings.

        They are a ridge that grows as rows run short, plain LDA, and the papers' method, which
        no refinement can better where the classes truly are Gaussian.
        """
        trials, settings, width = self._trials, self._settings, self._space.width
        poolings, ridge = self._poolings(width), _nearest(_RIDGES[2:7], 5 * width / self._size)
        shrinkage = settings.shrinkage(Shrinkage(poolings[2 if self._thin else 1], ridge))
        best = trials.fresh(trials.spaces, k, shrinkage, self._n_steps, settings.origins)
        plain = settings.shrinkage(Shrinkage(poolings[-1], _RIDGES[0]))
        if plain == shrinkage or settings.solver != "auto" or not k < width < self._size / 2:
            return best
        rival = self._fisher = trials.fresh(trials.spaces, k, plain, 0, ["fisher"])
        if self._thin:
            return best if self._beats(best, rival, _CAUTIOUS.freedom) else rival
        rival = trials.continued(rival, plain, 0, self._n_steps)
        if self._beats(rival, best, _USUAL.freedom):
            best = rival
        if settings.refinement == "auto" and 2 * width < self._mean_size:
            light = settings.shrinkage(Shrinkage(poolings[0], _RIDGES[1]))
            rival = trials.fresh(trials.spaces, k, light, 0, [BALANCED])
            if self._beats(rival, best, _CAUTIOUS.freedom):
                best, self._n_steps = rival, 0
        return best

    def _best_shrinkage(self, best: Trial) -> Trial:
        if best.k >= self._space.width:
            return best
        first = min(RACE_STEPS, self._n_steps // 2)
        return self._climb(
            best,
            self._poolings(self._space.width),
            lambda trial, shrinkage: self._trials.continued(trial, shrinkage, first, self._n_steps),
        )

    def _best_classifier(self, best: Trial) -> Trial:
        light = self._trials.light(best.k, best.shrinkage)
        poolings = self._poolings(4 * best.k)
        start = replace(best, shrinkage=light)
        if self._thin:
            pooled = self._settings.shrinkage(light._replace(pooling=3 * self._mean_size))
            start = self._trials.reclassified(best, pooled)
        return self._climb(start, poolings, self._trials.reclassified)

    def _best_subclasses(self, best: Trial) -> tuple[Trial, int, Floats]:
        """The trial, its subclasses to a class, and the first fold's axes for clustering."""
        asked, trials = self._settings.n_subclasses, self._trials
        guides = [
            Problem(space, best.shrinkage).guide(found.axes)
            for space, found in zip(best.spaces, best.found, strict=True)
        ]
        chosen, idle, n_gaussians = 1, 0, 0
        n_steps = SOFT_STEPS if self._n_steps == _TRIAL_STEPS else self._n_steps
        for count in _SUBCLASS_COUNTS if asked == "auto" else (asked,):
            spaces = [s.divided(g, count) for s, g in zip(trials.spaces, guides, strict=True)]
            if len(spaces[0].sizes) == n_gaussians:
                break
            n_gaussians = len(spaces[0].sizes)
            origins = [BALANCED] if n_gaussians < _FEW_GAUSSIANS else []
            trial = trials.fresh(spaces, best.k, best.shrinkage, n_steps, origins, best)
            if asked != "auto" or self._beats(trial, best, self._margins.freedom / 2):
                best, chosen, idle = trial, count, 0
            elif (idle := idle + 1) == 2:
                break
        return (best if chosen == 1 else self._best_shrinkage(best)), chosen, guides[0]

    def _curve(
        self, best: Trial, beyond: int = 0
    ) -> tuple[tuple[CurvePoint, ...], dict[int, Trial]]:
        by_size = {best.k: best}
        origins = self._settings.origins

        def point(k: int) -> CurvePoint:
            if k not in by_size:
                below = by_size.get(max((size for size in by_size if size < k), default=0))
                few: Sequence[Origin] = origins
                if below and len(origins) > 1:
                    few = [BALANCED] if k <= _FEW_AXES else []
                by_size[k] = self._trials.fresh(
                    best.spaces, k, best.shrinkage, self._n_steps, few, below
                )
            wrong = by_size[k].score.wrong
            return CurvePoint(k, self._validation.mean(wrong), self._validation.row_error(wrong))

        return explore(point, self._space.width, 1 if beyond else self._least_axes, beyond), by_size

    def _best_refinement(self, best: Trial) -> Trial:
        trials, shrinkage = self._trials, best.shrinkage
        unrefined = trials.continued(best, shrinkage, 0, 0) if best.n_steps else best
        latest = trials.continued(best, shrinkage, best.n_steps, SOFT_STEPS)
        if self._beats(latest, best, 0 if best.n_steps else self._margins.freedom):
            best = latest
        # Subclasses come only with plenty of rows, where a sharper loss seldom overfits.
        margin = _CAUTIOUS.freedom if best.spaces is trials.spaces else 0.0
        for n_steps in _LONGER_STEPS if best.n_steps else ():
            latest = trials.continued(latest, shrinkage, latest.n_steps, n_steps)
            if not self._validation.beats(latest.score.sharp, best.score.sharp, margin):
                break
            best = latest
        for plain in (unrefined, self._fisher):
            fits = plain and plain.k == best.k and plain.spaces is best.spaces
            if plain and fits and self._beats(plain, best, _USUAL.freedom):
                best = plain
        return best

    def _climb(
        self, best: Trial, poolings: Sequence[float], attempt: Callable[[Trial, Shrinkage], Trial]
    ) -> Trial:
        """Move the ridge rung by rung while that helps, then the pooling, then the ridge again."""
        for name, ladder in (("ridge", _RIDGES), ("pooling", poolings), ("ridge", _RIDGES)):
            before, now = best, getattr(best.shrinkage, name)
            above = [rung for rung in ladder if rung > 2 * now]
            below = [rung for rung in reversed(ladder) if rung < now / 2]
            for rungs, margin in zip((above, below), self._margins, strict=True):
                if getattr(self._settings, name) != "auto" or best is not before:
                    break
                for rung in rungs:
                    trial = attempt(best, best.shrinkage._replace(**{name: rung}))
                    if not self._beats(trial, best, margin):
                        break
                    best = trial
            if name == "pooling" and best is before:
                break
        return best

    def _poolings(self, width: int) -> tuple[float, ...]:
        """From almost none to one covariance for all."""
        heavy = max(4 * width, self._mean_size / 4)
        return width / 64, width / 4, heavy, 100 * max(heavy, self._size)

    def _beats(self, challenger: Trial, holder: Trial, margin: float = 0.0) -> bool:
        return self._validation.beats(challenger.score.smooth, holder.score.smooth, margin)


def _nearest(rungs: Sequence[float], value: float) -> float:
    return min(rungs, key=lambda rung: float(abs(np.log(rung / value))))
