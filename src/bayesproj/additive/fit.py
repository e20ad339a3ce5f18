"""Fitting the additive member: its size, the length of its training, and its calibration."""

from dataclasses import replace
from tempfile import SpooledTemporaryFile

import numpy as np

from bayesproj.additive.training import PILE_BYTES, AdditiveTraining
from bayesproj.gaussians.scoring import log_softmax
from bayesproj.model.additive_member import LEAST_BLOCK_ROWS, AdditiveMember, AdditiveParameters
from bayesproj.projection.problem import Problem
from bayesproj.runtime.arrays import Floats
from bayesproj.statistics.levels import least_rows
from bayesproj.validation.held_out import HeldOut

#: Wide tables get fewer ramps to a column, so as to have about this many features at most.
_MOST_FEATURES = 1_500


def small_model(n_rows: int, n_columns: int, n_classes: int) -> AdditiveParameters:
    """A model that is quick to train, and is held back enough for small or noisy tables."""
    return AdditiveParameters(
        n_subclasses=max(min(96 // n_classes, 16), 2),
        n_ramps=min(int(n_rows**0.5 / 1.5), 20, _MOST_FEATURES // n_columns - 1),
        batch_rows=min(n_rows, 128),
        decay=20 / n_rows**0.5,
        most_steps=int(np.clip(22 * n_rows**0.5, 600, 1_600)),
    )


def large_model(n_rows: int, n_columns: int, n_classes: int) -> AdditiveParameters:
    """A model that grows with many rows, and whose schedule takes in each of them at least once."""
    # It is among few columns that many Gaussians can follow a boundary closely.
    n_gaussians = max(6_000 // n_columns, 128)
    return AdditiveParameters(
        n_axes=48 if n_classes > 4 else 32,
        n_subclasses=max(min(n_gaussians // n_classes, int(n_rows**0.25 * 4), 96), 2),
        n_ramps=min(32, _MOST_FEATURES // 2 // n_columns - 1),
        batch_rows=256,
        every_row=True,
        spread=0.5,
        axis_rate=0.1,
        gate_rate=0.005,
        dropout=0.0,
        sparsity=0.0,
        decay=4 / n_rows**0.5,
        most_steps=max(int(60 * n_rows**0.35), -(-n_rows // 256)),
    )


def validate_additive(
    problem: Problem, parameters: AdditiveParameters, held_out: HeldOut, rival: float = np.inf
) -> tuple[AdditiveMember, Floats] | None:
    """Train a model for each fold of `held_out` and a final one, up to the least log loss there.

    Returns
    -------
    member, log_probabilities
        The final model, and the calibrated predictions (m, rows) of the rows held out.
        There is no result if the loss is still above twice the `rival` after 500 steps.
    """
    splits, least, step = [fold.split for fold in problem.folds[: held_out.n_folds]], np.inf, 12
    with SpooledTemporaryFile(PILE_BYTES) as scratch:
        training = AdditiveTraining(problem, parameters, splits, scratch)
        tests = [training.cells[:, split.test] for split in splits]
        step = max(step, -(-training.n_rows // parameters.batch_rows))  # every row counts
        while True:
            training.run_to(step := min(step, parameters.most_steps))
            scores = np.hstack([training.member(at).scores_of(x) for at, x in enumerate(tests)])
            if (loss := held_out.log_loss(scores)) < least:
                least, member, best = loss, training.member(-1), scores
            if step > 500 and least > 2 * rival + 0.05:
                return None
            if step == parameters.most_steps or step > 2 * member.parameters.n_steps + 100:
                break
            step += step // 3
    temperature = held_out.temperature(best)
    member = replace(member, parameters=member.parameters._replace(temperature=temperature))
    return _with_doubts(member, training.cells), log_softmax(best / temperature)


def fit_additive(problem: Problem, parameters: AdditiveParameters) -> AdditiveMember:
    """The member that the parameters describe, without validation."""
    with SpooledTemporaryFile(PILE_BYTES) as scratch:
        training = AdditiveTraining(problem, parameters, [], scratch)
        training.run_to(parameters.n_steps)
    return _with_doubts(training.member(0), training.cells)


def _with_doubts(member: AdditiveMember, cells: Floats) -> AdditiveMember:
    """The member with its doubts, each measured by hiding one cell in some of the rows."""
    n_rows, axes = cells.shape[1], member.components
    features = member.curves.features(cells[:, :: -(-n_rows // LEAST_BLOCK_ROWS)])
    points, rows = axes @ features, np.arange(features.shape[1])
    scores, doubts = member.scores_at(points), member.doubts.copy()
    second, first = np.argsort(scores, axis=0)[-2:]
    for cell in np.flatnonzero(np.isnan(cells).sum(axis=1) < least_rows(n_rows)):
        own = member.curves.sources == cell
        change = scores - member.scores_at(points - axes[:, own] @ features[own])
        doubts[cell] = np.mean((change[first, rows] - change[second, rows]) ** 2)
    return replace(member, doubts=doubts / member.parameters.temperature**2)
