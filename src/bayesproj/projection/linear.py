"""Choosing the axes by validation, each trial starting from the best so far."""

from collections.abc import Callable

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.record import CurvePoint, MemberParameters
from bayesproj.projection.axes import SOFT_STEPS, WARM_UP_STEPS
from bayesproj.projection.settings import Settings
from bayesproj.projection.trials import Attempts, Folds, Trial
from bayesproj.runtime.arrays import Floats
from bayesproj.validation.held_out import CLEAR, LIKELY, SLIGHT
from bayesproj.validation.ladders import RIDGES, climb, poolings, search_shrinkage
from bayesproj.validation.sizes import MOST_AXES, explore

_LENGTHS = (WARM_UP_STEPS, SOFT_STEPS, 36, 56, 90)
#: Where one step of refinement takes more multiplications, it is tried only once all else is set.
_COSTLY_STEP = 2**23
#: Up to so many axes, a size is searched afresh. Larger ones grow from the size below.
_FEW_AXES = 2


class AxisChooser:
    """Settles the start, the shrinkage, the number of axes and the length of refinement."""

    def __init__(self, folds: Folds, settings: Settings) -> None:
        self._folds, self._settings, self._width = folds, settings, folds.space.width
        self._n_classes = len(folds.space.priors)
        self._few_groups = folds.held_out.few_groups
        self._open = settings.solver == settings.refinement == "auto"
        self._class_size = folds.n_rows / self._n_classes
        self.attempts = Attempts(folds, settings)

    def begin(self, k: int, refine: bool = True) -> Trial:
        """The first trial: light pooling, and a ridge that grows as rows run short.

        Unless it is to `refine` them, the axes come from one eigenproblem. With few groups to a
        class, the first trial is shrunk LDA: their rows say little of a class's own covariance.
        """
        settings, shortage = self._settings, 5 * self._width / self._folds.n_rows
        ridge = min(RIDGES[2:7], key=lambda rung: abs(np.log(rung / shortage)))
        shrinkage = settings.shrinkage(Shrinkage(self._poolings(self._width)[1], ridge))
        if self._few_groups:
            shrinkage = settings.shrinkage(Shrinkage(self._poolings(self._width)[-1], RIDGES[2]))
        if refine and not self._open:
            asked = SOFT_STEPS if settings.refinement == "auto" else settings.refinement
            return self.attempts.found(
                MemberParameters(k, *shrinkage, settings.start, min(asked, SOFT_STEPS))
            )
        spectral = self.attempts.found(MemberParameters(k, *shrinkage, "spectral"))
        if not refine or self._few_groups or self._costly(k) or self._folds.settled(spectral):
            return spectral
        refined = self.attempts.found(MemberParameters(k, *shrinkage, "search", SOFT_STEPS))
        return self._better(spectral, refined, 2 * CLEAR)  # it may win under a heavier ridge

    def best_start(self, best: Trial, any_size: bool = False) -> Trial:
        """Set LDA against a search, and single features against any start."""
        k, shrinkage, start = best.n_axes, best.parameters.shrinkage, best.parameters.start
        n_steps, sets = best.parameters.refinement_steps, self._folds.space.sets
        if self._settings.solver != "auto" or self._few_groups or self._done(best):
            return best
        if start == "search" and 2 * self._width < self._folds.n_rows:
            plain = self._settings.shrinkage(Shrinkage(self._poolings(self._width)[-1], RIDGES[0]))
            lda = self.attempts.found(MemberParameters(k, *plain, "spectral", n_steps))
            best = self._better(lda, best, SLIGHT)
        n_unequal = min(len(one.basis.unequal) for one in sets)
        if n_unequal and 10 * self._width > self._class_size:
            size = min(sets[0].n_fisher_axes + n_unequal, self._width) if any_size else k
            n_steps = 0 if self._settings.refinement == "auto" else n_steps
            single = self.attempts.found(MemberParameters(size, *shrinkage, "features", n_steps))
            best = self._better(single, best, CLEAR)
        return best

    def best_shrinkage(self, best: Trial) -> Trial:
        """The shrinkage under which the axes are sought."""

        def attempt(trial: Trial, shrinkage: Shrinkage) -> Trial:
            parameters = trial.parameters.with_shrinkage(shrinkage)
            if not parameters.refinement_steps:
                return self.attempts.found(parameters, trial)
            return self.attempts.refined(parameters, trial, parameters.refinement_steps // 2)

        if self._done(best):
            return best
        return self._shrunk(best, best.parameters.shrinkage, attempt, self._width)

    def best_size(self, best: Trial, beyond: int = 0) -> tuple[Trial, tuple[CurvePoint, ...]]:
        """The fewest axes that will do, and the error by size, which goes past `beyond`."""
        held_out, tried, errors = self._folds.held_out, {best.n_axes: best}, dict[int, Floats]()

        def point(k: int) -> CurvePoint:
            if k not in tried:
                below = tried.get(max((size for size in tried if size < k), default=0))
                tried[k] = self._resized(best.parameters._replace(n_axes=k), below)
            errors[k] = tried[k].losses.error
            return held_out.point(k, errors[k])

        def fewest() -> int:
            return held_out.fewest({k: errors[k] for k in errors if k >= min(least, max(errors))})

        # So few groups can't show that an axis of LDA's is needed.
        least = min(self._n_classes - 1, MOST_AXES, self._width) if self._few_groups else 1
        curve = explore(point, fewest, self._width, max(beyond, least if least > 1 else 0))
        best = tried[fewest()]
        if best.parameters.refinement_steps and self._open and self._costly(best.n_axes):
            best = self.attempts.found(
                best.parameters._replace(start="spectral", refinement_steps=0)
            )
        return best, curve

    def best_length(self, best: Trial) -> Trial:
        """Refine further while that helps, or not at all if that is better."""
        if best.n_axes >= self._width:
            return best._replace(parameters=best.parameters._replace(refinement_steps=0))
        if self._folds.settled(best):
            return best

        def longer(trial: Trial, n_steps: int) -> Trial:
            parameters = trial.parameters._replace(refinement_steps=n_steps)
            return self.attempts.refined(parameters, trial, trial.parameters.refinement_steps)

        def beats(challenger: Trial, holder: Trial) -> bool:
            sharp, held_out = holder.parameters.refinement_steps >= SOFT_STEPS, self._folds.held_out
            return held_out.beats(
                challenger.losses, holder.losses, LIKELY, "sharp" if sharp else "smooth"
            )

        lengths = [n_steps for n_steps in _LENGTHS if n_steps > best.parameters.refinement_steps]
        longest = climb(best, 0, lengths, longer, beats)[0]
        if not best.parameters.refinement_steps:
            return longest
        unrefined = self.attempts.found(best.parameters._replace(refinement_steps=0), best)
        return self._better(unrefined, longest, LIKELY)

    def best_classifier(self, best: Trial) -> Trial:
        """The shrinkage of the Gaussians on the axes."""
        if (folds := self._folds).settled(best):
            return best
        parts = [
            space.classifiers(best.axes[part], best.parameters.own_variances)
            for space, part in zip(folds.spaces, folds.parts, strict=True)
        ]

        def attempt(_: Trial, shrinkage: Shrinkage) -> Trial:
            classes = [one for under in parts for one in under(shrinkage)]
            return folds.trial(
                best.parameters.with_classifier_shrinkage(shrinkage), best.axes, classes
            )

        return self._shrunk(best, best.parameters.classifier_shrinkage, attempt, 4 * best.n_axes)

    def _shrunk(
        self,
        best: Trial,
        shrinkage: Shrinkage,
        attempt: Callable[[Trial, Shrinkage], Trial],
        n_dimensions: int,
    ) -> Trial:
        def beats(challenger: Trial, holder: Trial, margin: float) -> bool:
            # With hardly more rows than dimensions, less shrinkage often wins by chance.
            scarce = self._folds.n_rows < 2 * self._width
            return self._folds.beats(challenger, holder, 2 * margin if scarce else margin)

        ladders = self._settings.ladders(RIDGES, self._poolings(n_dimensions))
        return search_shrinkage(best, shrinkage, attempt, beats, *ladders)[0]

    def _resized(self, parameters: MemberParameters, below: Trial | None) -> Trial:
        """A trial of another size. A larger one needs only the second half of the refinement."""
        grows = self._open and parameters.refinement_steps and parameters.n_axes > _FEW_AXES
        if not (below and grows):
            return self.attempts.found(parameters)
        first_step = parameters.refinement_steps // (1 if self._costly(parameters.n_axes) else 2)
        return self.attempts.refined(parameters, below, first_step)

    def _costly(self, k: int) -> bool:
        n_rows = min(self._folds.n_rows, self._folds.space.most_rows)
        return n_rows * self._n_classes * (k + 1) * (k + 2) / 2 > _COSTLY_STEP

    def _done(self, best: Trial) -> bool:
        return best.n_axes >= self._width or self._folds.settled(best)

    def _better(self, challenger: Trial, holder: Trial, margin: float) -> Trial:
        return challenger if self._folds.beats(challenger, holder, margin) else holder

    def _poolings(self, n_dimensions: int) -> tuple[float, ...]:
        return poolings(n_dimensions, self._class_size)
