"""The search over subsets of columns: forward steps, then swaps. It knows nothing of classes."""

from collections import defaultdict
from typing import Protocol, TypeAlias

#: Numbers of columns, ascending.
Subset: TypeAlias = tuple[int, ...]

#: A stand-in is a near-equivalent if it gives up at most this share of what a column adds.
_EQUIVALENT_SHARE = 0.1
_MOST_EQUIVALENTS = 5


class Loss(Protocol):
    """What the search needs of its objective."""

    #: Arithmetic done so far. Effort is limited by it, never by a clock, so results repeat.
    work: float

    def value(self, subset: Subset) -> float: ...

    def additions(self, subset: Subset) -> dict[int, float]:
        """The loss after adding each of the most promising columns."""


class SubsetSearch:
    """Searches upward from `start`, and remembers the loss of every subset that it meets.

    `start` holds the `required` columns, which are never swapped out.
    """

    def __init__(self, loss: Loss, start: Subset = (), required: Subset = ()) -> None:
        self.loss, self.start, self.required = loss, start, required
        self._known: dict[int, dict[Subset, float]] = defaultdict(dict)
        self._additions: dict[Subset, dict[int, float]] = {}
        self._value(start)

    def best(self, size: int) -> Subset:
        """The best subset of this size met so far, after any forward steps needed to reach one."""
        for smaller in range(len(self.start), size):
            if not self._known[smaller + 1]:
                self._grow(self._leaders(smaller)[0])
        return self._leaders(size)[0]

    def again(self, size: int, count: int) -> "SubsetSearch":
        """A new search, for a loss that has changed, from the `count` best subsets of a size."""
        best, *others = self._leaders(size)[:count]
        search = SubsetSearch(self.loss, best, self.required)
        for subset in others:
            search._value(subset)
        return search

    def widen(self, size: int, width: int, budget: float) -> None:
        """Step forward again from the `width` best subsets of each size, as far as `budget` allows.

        That finds columns which are of use only together, and which no single swap brings in.
        """
        self._value(self.required)
        smaller_sizes = range(len(self.required), size)
        for smaller in smaller_sizes:
            limit = self.loss.work + budget / len(smaller_sizes)
            for subset in self._leaders(smaller)[:width]:
                if self.loss.work < limit:
                    self._grow(subset)

    def swap(self, size: int, patience: int, budget: float) -> Subset:
        """Exchange one column at a time, and return the best subset of this size.

        The search is best-first, so at a local optimum it goes on from the runners-up. It ends
        after `patience` of them have led to nothing better, or once `budget` work is spent.
        """
        best, limit = self.best(size), self.loss.work + budget
        exhausted: set[Subset] = set()
        fruitless = 0
        while fruitless <= patience and self.loss.work < limit:
            start = next((s for s in self._leaders(size) if s not in exhausted), None)
            if start is None:
                break
            for rest in self._remainders(start):
                self._grow(rest)
                if self._leaders(size)[0] != best or self.loss.work >= limit:
                    best, fruitless = self._leaders(size)[0], 0
                    break
            else:
                exhausted.add(start)
                fruitless += 1
        return best

    def roles(self, subset: Subset) -> list[tuple[float, Subset]]:
        """For each column: how much the loss rises without it, and the best stand-ins for it."""
        whole, roles = self._value(subset), []
        for column in subset:
            rest = _without(subset, column)
            worth, losses = self._value(rest) - whole, self._scan(rest)
            limit = whole + _EQUIVALENT_SHARE * worth
            near = sorted((loss, other) for other, loss in losses.items() if loss <= limit)
            others = [other for _, other in near if other != column and worth > 0]
            roles.append((worth, tuple(others[:_MOST_EQUIVALENTS])))
        return roles

    def _leaders(self, size: int) -> list[Subset]:
        known = self._known[size]
        return sorted(known, key=lambda subset: (known[subset], subset))

    def _remainders(self, subset: Subset) -> list[Subset]:
        """The subset less each free column, starting with the column that is missed least."""
        rests = [_without(subset, column) for column in subset if column not in self.required]
        return sorted(rests, key=self._value)

    def _value(self, subset: Subset) -> float:
        if not set(self.required) <= set(subset):
            return self.loss.value(subset)
        known = self._known[len(subset)]
        if subset not in known:
            known[subset] = self.loss.value(subset)
        return known[subset]

    def _scan(self, subset: Subset) -> dict[int, float]:
        if subset not in self._additions:
            self._additions[subset] = self.loss.additions(subset)
        return self._additions[subset]

    def _grow(self, subset: Subset) -> None:
        for column, value in self._scan(subset).items():
            self._known[len(subset) + 1].setdefault(tuple(sorted((*subset, column))), value)


def _without(subset: Subset, column: int) -> Subset:
    return tuple(other for other in subset if other != column)
