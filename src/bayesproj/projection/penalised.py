"""Penalised discriminant analysis: the classifier's axes where features outnumber rows.

The axes are ridge regressions of the class indicators on the features (Hastie, Buja and Tibshirani,
1995). Many such regressions are averaged, each weighted by how well it predicts held-out rows. The
Gaussians are then fitted to the held-out rows' places on the axes, because the training rows
themselves lie far closer to their class means than new rows will.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.model.decision import among_present, costs_or_plain
from bayesproj.model.gaussian_member import GaussianMember
from bayesproj.model.record import MemberParameters
from bayesproj.projection.problem import Problem, TrainingPart
from bayesproj.projection.settings import ClassifierSettings, Settings
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.search.starts import canonical_basis
from bayesproj.statistics.rows import Rows
from bayesproj.validation.held_out import HeldOut
from bayesproj.validation.splits import Split, make_splits, usable

#: A fold costs little here, so there are more of them than elsewhere.
PENALISED_FOLDS = 10
#: With more rows than this, the eigendecompositions are slow, and mixtures tend to win.
_MOST_ROWS = 800
#: With fewer held-out mistakes than this, no other model could be shown to be clearly better.
_FEW_MISTAKES = 20
#: Penalties, as shares of a row's mean squared length.
_RIDGES = np.logspace(1, -7, 13)
#: The sparse regressions use this many of the features whose class means differ most.
_SCREENED_SIZES = (1, 4, 16, 64)
#: The regressions are weighted by their Gaussian likelihood to this power. Below 1, more of them
#: share the weight, which steadies a choice that is made on so few rows.
_LIKELIHOOD_POWER = 0.3


class Penalised(NamedTuple):
    """A validated member. It is `sufficient` if a search for any other would be a waste of time."""

    member: GaussianMember
    held_out_error: float
    sufficient: bool


def validated_penalised(problem: Problem, settings: Settings) -> Penalised | None:
    """The member for a classifier that has more features than rows, and all its options open."""
    rows, defaults = problem.summary.sample, ClassifierSettings(preprocess=None)
    if replace(settings, priors=None, costs=None, preprocess=None) != defaults:
        return None
    if len(rows) >= min(problem.summary.n_features - len(rows.levels), _MOST_ROWS):
        return None
    splits = problem.given_splits or make_splits(problem.summary, PENALISED_FOLDS)
    splits = [split for split in splits if usable(split, problem.summary, problem.priors)]
    tested = np.unique([row for split in splits for row in split.test])
    low, high = problem.whole.features.feature_range
    if 2 * len(tested) < len(rows) or np.count_nonzero(low < high) <= len(rows):
        return None
    member, scores = fit_penalised(problem.whole, problem.priors, splits)
    bare = replace(problem.whole.features.sample, X=rows.X[:, :0])
    judge, scores = HeldOut([bare.take(tested)], problem.priors, problem.costs), scores[:, tested]
    temperature = judge.temperature(scores)
    losses = judge.losses(scores, temperature).error
    constant = (problem.priors @ costs_or_plain(problem.costs, len(scores))).min()
    return Penalised(
        replace(member, parameters=member.parameters._replace(temperature=temperature)),
        judge.mean(losses),
        bool(judge.mean(losses) < constant / 1.5 and np.count_nonzero(losses) < _FEW_MISTAKES),
    )


def _ridge_path(X: Floats, targets: Floats, splits: list[Split]) -> tuple[Floats, Floats]:
    """Ridge regressions with an intercept under each penalty, all from one eigendecomposition.

    X (rows, features) and `targets` (rows, k) are centred. The results are the rows' coefficients
    (c, k, rows), which X turns into the features', and held-out predictions (c, rows, k). Leaving
    out the rows t changes their residuals to G[t, t]⁻¹ (G targets)[t], with G = (X Xᵀ + ridge I)⁻¹,
    so nothing is refitted. A row that no split tests keeps its fitted value.
    """
    gram = X @ X.T
    size = np.trace(gram) / len(X) or 1
    # Adding a constant makes the intercept's direction the last, and it is left unpenalised.
    values, vectors = np.linalg.eigh(gram / size + 2)
    vectors, inverses = vectors[:, :-1], 1 / (np.maximum(values[:-1], 0) + _RIDGES[:, None])
    duals = vectors @ (inverses[:, :, None] * (vectors.T @ targets))
    held_out = targets - _RIDGES[:, None, None] * duals
    for train, test in splits:
        out = np.delete(np.arange(len(X)), train)
        own = vectors[out]
        blocks = (own * inverses[:, None]) @ own.T
        residuals = np.linalg.solve(blocks, duals[:, out])[:, np.searchsorted(out, test)]
        # The training mean moves away from the rows that are left out, so it is taken off.
        held_out[:, test] = targets[test] - residuals - targets[train].mean(axis=0)
    return duals.mT / size, held_out


def _screened(X: Floats, targets: Floats, splits: list[Split]) -> tuple[Floats, Floats]:
    """Ridge regressions on the few standardised features that are most correlated with the targets.

    Each split picks its own features, from its training rows. The results are the coefficients
    (c, k, features) and the held-out predictions (c, rows, k).
    """
    everything = np.arange(len(X))
    parts = [Split(everything, everything), *splits]
    centred = np.zeros((len(parts), *targets.T.shape))
    for own, (train, _) in zip(centred, parts, strict=True):
        own[:, train] = (targets[train] - targets[train].mean(axis=0)).T
    all_products = (centred.reshape(-1, len(X)) @ X).reshape(*centred.shape[:2], -1)
    shape, most = (len(_SCREENED_SIZES), targets.shape[1]), min(max(_SCREENED_SIZES), X.shape[1])
    coefficients, held_out = np.zeros((*shape, X.shape[1])), np.empty((shape[0], *targets.shape))
    for (train, test), products in zip(parts, all_products, strict=True):
        strengths = np.einsum("kf,kf->f", products, products)
        best = np.argpartition(-strengths, most - 1)[:most]
        best = best[np.argsort(-strengths[best])]
        kept, slopes = X[:, best], np.zeros((*shape, most))
        gram = kept[train].T @ kept[train] + np.eye(most) * len(train) / 3
        for own, size in zip(slopes, _SCREENED_SIZES, strict=True):
            own[:, :size] = np.linalg.solve(gram[:size, :size], products[:, best[:size]].T).T
        held_out[:, test] = kept[test] @ slopes.mT
        if train is everything:
            coefficients[..., best] = slopes
    return coefficients, held_out


def _class_targets(rows: Rows) -> Floats:
    """The rows' centred class indicators, in one dimension fewer than there are classes."""
    present, codes = np.unique(rows.codes, return_inverse=True)
    corners = np.linalg.eigh(np.eye(len(present)) - 1 / len(present))[1][:, 1:]
    return np.asarray(corners[codes] - corners[codes].mean(axis=0))


def held_out_losses(X: Floats, rows: Rows, splits: list[Split]) -> tuple[Floats, Floats]:
    """Each row's squared residual and error under the best single ridge: a quick judge of X."""
    X, targets = X - X.mean(axis=0), _class_targets(rows)
    spreads = np.einsum("rf,rf->f", X, X) ** 0.25  # Pareto scaling, halfway to standardising
    held_out = _ridge_path(X / np.where(spreads > 0, spreads, 1), targets, splits)[1]
    squares = ((held_out - targets) ** 2).sum(axis=2)
    best = (squares @ rows.frequencies).argmin()
    classes = _gaussians(rows, held_out[best], np.arange(len(X)), rows.class_counts())
    return squares[best], 1.0 * (Scorer(classes).decide(held_out[best].T) != rows.codes)


def fit_penalised(
    part: TrainingPart, priors: Floats, splits: list[Split]
) -> tuple[GaussianMember, Floats]:
    """The member, and each row's held-out scores (m, rows), or NaN if it was never tested."""
    rows = part.features.sample
    centre, targets = rows.X.mean(axis=0, dtype=np.float64), _class_targets(rows)
    X = rows.X - centre
    spreads = np.where(np.ptp(X, axis=0) > 0, np.sqrt(np.einsum("rf,rf->f", X, X) / len(X)), np.inf)
    standard = X / spreads
    # Features as they are suit data in a single unit, and standardised ones suit all other data.
    plain, of_plain = _ridge_path(X, targets, splits)
    scaled, of_scaled = _ridge_path(standard, targets, splits)
    sparse, of_sparse = _screened(standard, targets, splits)
    held_out = np.concatenate([of_plain, of_scaled, of_sparse])
    squares = ((held_out - targets) ** 2).sum(axis=2) * rows.frequencies

    def averaged(among: Indices) -> tuple[Floats, Floats, GaussianClasses]:
        """The weights that some rows give the regressions, all rows' points, and the Gaussians."""
        losses = np.log(squares[:, among].sum(axis=1) + 1e-12)
        shares = np.exp(_LIKELIHOOD_POWER * len(among) / 2 * (losses.min() - losses))
        points = np.tensordot(shares, held_out, 1)
        return shares, points, _gaussians(rows, points, among, priors)

    scores = np.full((len(priors), len(X)), np.nan)
    for train, test in splits:
        _, points, classes = averaged(train)
        scores[:, test] = Scorer(classes).class_scores(points[test].T)
    shares, _, classes = averaged(np.arange(len(X)))
    each = np.split(shares, [len(plain), len(plain) + len(scaled)])
    plain, scaled, sparse = map(partial(np.tensordot, axes=1), each, (plain, scaled, sparse))
    turn = canonical_basis(classes)
    components = turn @ (plain @ X + (scaled @ standard + sparse) / spreads)
    parameters = MemberParameters(len(components), start="penalised")
    columns, classes = part.columns.with_priors(classes.priors), classes.project(turn)
    return GaussianMember(columns, None, centre, components, classes, parameters), scores


def _gaussians(rows: Rows, points: Floats, among: Indices, priors: Floats) -> GaussianClasses:
    """Gaussians of one covariance for some of the points, with a little of the identity in it."""
    m, k, points = len(priors), points.shape[1], points[among]
    members = (rows.codes[among] == np.arange(m)[:, None]) * rows.frequencies[among]
    counts = members.sum(axis=1)
    means = members @ points / np.where(counts > 0, counts, 1)[:, None]
    residuals = points - means[rows.codes[among]]
    pooled = (residuals.T * members.sum(axis=0)) @ residuals / counts.sum()
    pooled += np.eye(k) * (np.trace(pooled) / k * m / len(among) + 1e-9)
    return GaussianClasses.single(means, np.tile(pooled, (m, 1, 1)), among_present(priors, counts))
