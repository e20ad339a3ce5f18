"""What a model makes of rows, block by block: its outputs, and which rows get no label."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesproj.gaussians.scoring import first_largest, log_softmax, softmax
from bayesproj.model.columns.limits import Screened, mostly_outliers
from bayesproj.model.decision import Decisions, Rejection
from bayesproj.model.ensemble import Ensemble
from bayesproj.model.gaussian_member import GaussianMember, Projected
from bayesproj.model.methods import Output
from bayesproj.runtime.arrays import Array, Floats, Indices, require_finite, slices
from bayesproj.runtime.products import WIDEST, unbuffered
from bayesproj.runtime.threads import thread_map

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel

#: Single precision can't tell which of two probabilities is higher if their ratio is above this.
_NEAR_TIE = 0.9
#: Probabilities this small are too rough to weigh one reading of a row against another.
_ROUGH = 1e-3
#: Two readings that give different labels leave a row undecided if the less likely one has at
#: least this weight, times the probability by which they differ.
_MATERIAL = 0.02
_FEWEST_ROWS = 64
_SHARED_BLOCKS = 8  # so few results can be joined afterwards
_BLOCK_VALUES = 2**20  # what scoring one block holds at once; of X it may hold twice as many
#: In blocks of fewer rows, NumPy's calls are so short that threads only queue for the interpreter.
_AMPLE_ROWS = 2**13


def block_outputs(model: "FittedModel", X: Floats, output: Output) -> Array:
    """The output for each row. Labels come as their codes."""
    if output == "class_typicality":
        # By Markov's inequality, a class's probability over its prior is a p-value too.
        found = model.novelty_scorer.typicality(model.through_steps(X), by_class=True)
        shares, priors = block_decisions(model, X, None, False, True, False)[2], model.priors_
        return np.minimum(found, np.divide(shares, priors, out=found.copy(), where=priors > 0))
    X, first = model.through_steps(X), model.ensemble.first
    if output == "typicality":
        return model.novelty_scorer.typicality(X)
    screened = model.columns.limits.screen(X)
    if model.columns.imputer is None and not screened.complete:
        require_finite(X, model.narrowed().features.names)
        raise ValueError("X holds values too large to square. Are they a fill for nodata?")
    if output == "axes":
        return first.points(first.columns.features(screened)).T
    doubted, averaged, _ = read_both_ways(model, screened)
    if output == "codes" and model.decision.takes_most_probable:
        codes = _most_probable(model.ensemble, screened, None)
        codes[doubted] = averaged.argmax(axis=0)
        return codes
    known = first.scores_at(first.project(screened)) if model.ensemble.weights[0] else None
    scores = _scores(model, screened, known, doubted, averaged)
    if output == "codes":
        return model.decision.choose(softmax(scores))
    if output == "merits":
        merits = model.decision.merits(log_softmax(scores))
        return merits[1] - merits[0] if len(merits) == 2 else merits.T
    return (softmax if output == "probabilities" else log_softmax)(scores).T


def block_decisions(
    model: "FittedModel",
    X: Floats,
    reject: Rejection,
    confidence: bool,
    probabilities: bool,
    typicality: bool,
) -> Decisions:
    """As `FittedModel.decide`."""
    X, first, m = model.through_steps(X), model.ensemble.first, len(model.classes_)
    rows = first.project(screened := model.columns.limits.screen(X))
    best = np.empty(len(X), np.float32) if reject == "gross" else None
    shares: Array = None
    doubted, averaged, undecided = read_both_ways(model, screened)
    if model.decision.takes_most_probable and not (confidence or probabilities):
        codes = _most_probable(model.ensemble, screened, rows, best)
        codes[doubted] = averaged.argmax(axis=0)
    else:
        shares = softmax(_scores(model, screened, first.scores_at(rows, best), doubted, averaged))
        codes = model.decision.choose(shares)
    own = shares[codes, np.arange(len(X))] if confidence else None
    codes = codes.astype(np.min_scalar_type(m + 1), copy=False)
    by_level = reject not in ("gross", None)
    p_values: Array = model.novelty_scorer.typicality(X) if typicality or by_level else None
    if best is not None:
        codes[undecided] = codes[gross_rows(model, screened, rows, best)] = m
    elif by_level:
        codes[undecided] = codes[p_values < reject] = m
    if not screened.complete:
        codes[model.columns.lacking(screened.cells)] = m + 1
    shares = shares.T if probabilities else None
    return Decisions(codes, own, shares, p_values if typicality else None)


def _most_probable(
    ensemble: Ensemble, screened: Screened, rows: Projected | None, best: Floats | None = None
) -> Indices:
    """Each row's most probable class. If `best` is wanted, the first member's `rows` are given.

    The members vote in order of weight, each on the rows whose label it could still change. Only
    near ties need probabilities in double precision.
    """
    first, cells = ensemble.first, screened.cells
    if ensemble.sole is first:
        return first.codes_at(rows or first.project(screened), best)
    if ensemble.sole and best is None:
        return np.asarray(first_largest(ensemble.sole.scores(cells)))
    voters = list(zip(ensemble.members, ensemble.weights, strict=True))
    if best is None:
        voters.sort(key=lambda voter: -voter[1])
    codes, undecided = np.empty(len(cells), np.intp), np.arange(len(cells))
    votes: Any = 0.0
    for turn, (member, weight) in enumerate(voters):
        wanted = best if member is first else None
        if isinstance(member, GaussianMember) and screened.complete:
            scores = member.rough_scores(cells, wanted)
        elif rows and wanted is not None:
            scores = first.scores_at(rows, wanted)
        else:
            scores = member.scores(cells)
        votes = votes + weight * softmax(scores)
        codes[undecided] = first_largest(votes)
        to_come = sum(weight for _, weight in voters[turn + 1 :])
        close = np.flatnonzero((votes + to_come > _NEAR_TIE * votes.max(axis=0)).sum(axis=0) != 1)
        if not len(close):
            return codes
        undecided, votes, cells = undecided[close], votes[:, close], cells[close]
    codes[undecided] = first_largest(ensemble.scores(cells))
    return codes


def _scores(
    model: "FittedModel", screened: Screened, first: Floats | None, rows: Indices, known: Floats
) -> Floats:
    """Log probabilities (m, rows) up to a constant. Some `rows` have `known` probabilities."""
    scores = model.decision.under_priors(model.ensemble.scores(screened.cells, first))
    scores[:, rows] = np.log(np.maximum(known, np.finfo(scores.dtype).tiny))
    return scores


def read_both_ways(model: "FittedModel", screened: Screened) -> tuple[Indices, Floats, Indices]:
    """Score the rows that have outliers, which may be either true extremes or mistakes.

    One reading has the outliers at the edge of the range, and the other has those cells missing.
    They are averaged by how well each fits the row's other cells. Returns the rows, their
    probabilities (m, rows), and those of them on whose label the readings still disagree.
    """
    if screened.outliers is None:
        return (none := np.empty(0, np.intp)), np.empty((len(model.priors_), 0)), none
    rows, limits = np.flatnonzero(screened.outliers.any(axis=1)), model.columns.limits
    cells, outliers = screened.cells[rows], screened.outliers[rows]
    evidence = limits.evidence(cells, outliers)
    extreme, mistaken = (
        softmax(model.decision.under_priors(model.ensemble.scores(reading)) + evidence)
        for reading in (cells, np.where(limits.doubtful(outliers), np.nan, cells))
    )
    # The readings start at even odds. By Bayes' rule, the ratio of their probabilities says how
    # likely the extreme is in each class, and the other cells tell which class that should be.
    weights = 1 / (1 + model.priors_ @ ((extreme + _ROUGH) / (mistaken + _ROUGH)))
    conflict = np.minimum(weights, 1 - weights) * np.abs(extreme - mistaken).max(axis=0)
    undecided = (extreme.argmax(axis=0) != mistaken.argmax(axis=0)) & (conflict > _MATERIAL)
    return rows, weights * extreme + (1 - weights) * mistaken, rows[undecided]


def gross_rows(model: "FittedModel", screened: Screened, rows: Projected, best: Floats) -> Indices:
    """The rows that are grossly unlike every class, leaving aside a few outlying cells.

    For speed, only those are measured whose `best` score on the axes is low, or that may be far in
    the directions that the axes leave out.
    """
    member, scorer = model.ensemble.first, model.novelty_scorer
    k, d = member.components.shape
    suspect = ~(best >= member.least_usual_score)
    if k < d or member.warp:
        suspect |= scorer.may_be_far(rows.features)
    cells, _, outliers = screened
    gross = np.zeros(len(cells), bool) if outliers is None else mostly_outliers(outliers, 2)
    if len(measured := np.flatnonzero(suspect & ~gross)):
        cells = cells[measured]
        cells = cells if outliers is None else np.where(outliers[measured], np.nan, cells)
        gross[measured] = scorer.gross(cells, scorer.distances(cells))
    return np.flatnonzero(gross)


def map_blocks(
    function: Callable[[Floats], Sequence[Array]], X: Floats, width: int
) -> Sequence[Array]:
    """`function(X)`, where each result has one entry for each row or is None.

    `function` holds about `width` values for each row meanwhile.
    """
    if (n_rows := len(X)) <= _FEWEST_ROWS:
        return function(X)
    size = _BLOCK_VALUES // (width + 8)
    size = max(size, min(2 * size, 3 * _AMPLE_ROWS))
    size = max(_FEWEST_ROWS, min(size, 2 * _BLOCK_VALUES // X.shape[1]))
    size = min(size, max(_BLOCK_VALUES // 4 // X.shape[1], _AMPLE_ROWS))  # X then stays in cache

    def applied(block: slice) -> Sequence[Array]:
        with unbuffered():
            return function(X[block])

    if 2 * n_rows <= size:
        return applied(slice(0, n_rows))
    if n_rows <= _SHARED_BLOCKS * size:
        n_blocks = 2 * -(-n_rows // (2 * size))  # an even number, so that two cores finish together
        parts = zip(*thread_map(applied, slices(n_rows, -(-n_rows // n_blocks))), strict=True)
        return [None if part[0] is None else np.concatenate(part) for part in parts]
    results = [
        None if first is None else np.empty((n_rows, *first.shape[1:]), first.dtype)
        for first in applied(slice(0, 1))
    ]

    def fill(block: slice) -> None:
        for result, part in zip(results, applied(block), strict=True):
            if result is not None:
                result[block] = part

    thread_map(fill, slices(n_rows, size // WIDEST * WIDEST or size))
    return results
