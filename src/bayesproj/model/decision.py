"""The last part of a model: the priors and costs that turn probabilities into a label."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from bayesproj.gaussians.classes import checked_priors
from bayesproj.gaussians.scoring import NEVER, first_largest
from bayesproj.runtime.arrays import Array, Floats, Indices, Labels
from bayesproj.runtime.documents import Fields
from bayesproj.runtime.wording import listing
from bayesproj.statistics.labels import as_labels, encode, show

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
    """How common each class is, and what mistakes cost.

    Attributes
    ----------
    priors : (m,)
    fitted_priors : (m,) those that the members were fitted for
    costs : (m, m), a row for each true class; None if every mistake costs the same
    reject : for a model of one class, the typicality below which a row is an outlier; else None
    """

    priors: Floats
    fitted_priors: Floats
    costs: Floats | None = None
    reject: float | None = None

    @cached_property
    def takes_most_probable(self) -> bool:
        """Whether each row gets the class that the members find most probable."""
        return self.costs is None and np.array_equal(self.priors, self.fitted_priors)

    def rejection(self, asked: Rejection) -> Rejection:
        """The rejection to apply. For a model of one class, the default is its own level."""
        check_rejection(asked)
        return self.reject if asked == "gross" and self.reject else asked

    def under_priors(self, scores: Floats) -> Floats:
        """The members' log probabilities (m, rows), moved to these priors by Bayes' rule."""
        return scores if self._log_ratios is None else scores + self._log_ratios[:, None]

    def choose(self, probabilities: Floats) -> Indices:
        """The class of least expected cost, (rows,), given probabilities (m, rows)."""
        if self.costs is None:
            return np.asarray(first_largest(probabilities))
        return np.asarray((self.costs.T.astype(probabilities.dtype) @ probabilities).argmin(axis=0))

    def merits(self, log_probabilities: Floats) -> Floats:
        """Scores (m, rows) whose largest is what `choose` takes: minus the log expected regret."""
        if self.costs is None:
            return log_probabilities
        return np.asarray(-np.log(regrets_of(self.costs).T @ np.exp(log_probabilities) + 1e-300))

    def fields(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_fields(fields: Fields, labels: Labels) -> "Decision":
        m = len(labels)
        priors, fitted = (
            checked_priors(fields.array(name, (m,)), m) for name in ("priors", "fitted_priors")
        )
        if priors[fitted == 0].any():
            raise ValueError('"priors" must be 0 wherever "fitted_priors" are.')
        costs = costs_for(labels, fields.array("costs", (m, m))) if fields.has("costs") else None
        check_rejection(reject := fields.number("reject") if m == 1 else None)
        return Decision(priors, fitted, costs, reject)

    @cached_property
    def _log_ratios(self) -> Floats | None:
        possible = self.priors > 0
        ratios = np.full(len(possible), NEVER)
        ratios[possible] = np.log(self.priors[possible] / self.fitted_priors[possible])
        return ratios if ratios.any() else None


def check_rejection(reject: Rejection) -> None:
    if reject is None or reject == "gross":
        return
    if isinstance(reject, str) or not 0 < reject <= 0.5:
        raise ValueError(
            f"the rejection level is {reject!r}, but must be above 0 and at most 0.5. It is the "
            "share of genuine rows to give up: 0.01 leaves about one in a hundred unlabelled."
        )


def priors_for(labels: Labels, priors: Any) -> Floats:
    """Priors in the order of `labels`, from a sequence, a mapping by label, or "balanced"."""
    if isinstance(priors, str):
        if priors not in ("balanced", "equal"):
            raise ValueError(f'priors must be "balanced" or one number for each class: {priors!r}.')
        return np.full(len(labels), 1 / len(labels))
    if hasattr(priors, "keys"):  # a mapping, or a pandas Series such as `value_counts` gives
        priors = dict(priors)
        if odd := set(priors) ^ set(labels.tolist()):
            raise ValueError(
                f"priors must name exactly the classes, but differ at {min(map(show, odd))}."
            )
        priors = [priors[label] for label in labels.tolist()]
    return checked_priors(priors, len(labels))


def resolve_priors(labels: Labels, proportions: Floats, priors: Any) -> Floats:
    """The user's priors, or else the proportions. A class with no rows gets none."""
    return proportions if priors is None else among_present(priors_for(labels, priors), proportions)


def among_present(priors: Floats, counts: Floats) -> Floats:
    kept = np.where(counts > 0, priors, 0)
    if not kept.any():
        raise ValueError("the priors are 0 for every class that has rows.")
    return priors if counts.all() else kept / kept.sum()


def costs_for(labels: Labels, costs: Any) -> Floats | None:
    """The (m, m) cost of giving each label (column) to each true class (row); None for None.

    `costs` is such a matrix in the order of `labels`, a data frame with the labels as its index
    and columns, or a mapping `{(true, given): cost}`, in which a mistake left out costs 1.
    """
    if costs is None:
        return None
    if hasattr(costs, "stack") and hasattr(costs, "columns"):
        costs = costs.stack()
    if hasattr(costs, "keys"):
        costs = _from_pairs(labels, dict(costs))
    try:
        matrix = np.array(costs, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            f"costs must be a matrix of numbers or a mapping {{(true, given): cost}}: {costs!r}."
        ) from None
    if matrix.shape != (len(labels),) * 2:
        raise ValueError(f"there are {len(labels)} classes, but costs has shape {matrix.shape}.")
    if not (np.isfinite(matrix) & (matrix >= 0)).all():
        raise ValueError("costs must be finite and not negative.")
    regrets = regrets_of(matrix)
    if (regrets < 0).any():
        true, given = labels[np.argwhere(regrets < 0)[0]]
        raise ValueError(
            f"costs make it cheaper to call a {show(true)} a {show(given)} than to get it right. "
            "Give costs, not gains, with a row for each true class."
        )
    if not regrets.any():
        raise ValueError("under these costs no mistake costs anything, so any label would do.")
    return matrix


def costs_or_plain(costs: Floats | None, n_classes: int) -> Floats:
    """The costs or, without any, 1 for every mistake."""
    return np.asarray(1 - np.eye(n_classes)) if costs is None else costs


def regrets_of(costs: Floats) -> Floats:
    """What each label costs beyond the right one, with a row for each true class."""
    return np.asarray(costs - costs.diagonal()[:, None])


def _from_pairs(labels: Labels, costs: dict[Any, Any]) -> list[list[Any]]:
    names = labels.tolist()
    for pair in costs:
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise ValueError(f"each key of costs must be a pair (true, given), not {show(pair)}.")
        if unknown := [label for label in pair if label not in names]:
            raise ValueError(
                f"costs name {show(unknown[0])}, but the classes are {listing(names)}."
            )
    return [[costs.get((true, given), true != given) for given in names] for true in names]


class Verdicts:
    """Gathers rows' decisions, in batches that may share groups.

    A group's probabilities are the mean of its labelled rows'. Replicates are not independent
    evidence, so a product would be far too sure, and one odd row could overrule the rest. A
    group is rejected if more of its rows are rejected than labelled.
    """

    def __init__(self, decision: Decision) -> None:
        self._decision, self._n_classes = decision, len(decision.priors)
        self._numbers: dict[Any, int] = {}
        self._sums = np.zeros((0, self._n_classes + 1))  # of probabilities, then of rejected rows

    def add(self, groups: Any, decisions: Decisions) -> None:
        """Count a batch. Its decisions must have their probabilities."""
        names, members = encode(as_labels(groups), "groups")
        numbers = [self._numbers.setdefault(name, len(self._numbers)) for name in names.tolist()]
        if len(self._numbers) > len(self._sums):
            self._sums = np.pad(self._sums, ((0, len(self._numbers)), (0, 0)))
        m, codes = self._n_classes, decisions.codes
        columns = [*np.where(codes < m, decisions.probabilities.T, 0), codes == m]
        self._sums[numbers] += np.transpose([np.bincount(members, values) for values in columns])

    def result(self) -> tuple[Labels, Decisions]:
        """The groups, and a decision for each. Without a labelled row its probabilities are NaN."""
        m, sums = self._n_classes, self._sums[: len(self._numbers)]
        labelled, rejected = sums[:, :m].sum(axis=1), sums[:, m]
        with np.errstate(invalid="ignore"):
            shares = sums[:, :m] / labelled[:, None]
        codes = self._decision.choose(np.nan_to_num(shares).T)
        confidence = shares[np.arange(len(codes)), codes]
        codes[labelled == 0] = m + 1
        codes[rejected > labelled.round()] = m
        return np.array(list(self._numbers), dtype=object), Decisions(codes, confidence, shares)
