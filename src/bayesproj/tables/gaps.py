"""Rows that lack a value, and the columns to blame."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from bayesproj.runtime.arrays import Floats, Mask
from bayesproj.runtime.quoting import quote
from bayesproj.statistics.dataset import Skipped

_MOST_NAMED = 3
#: GIS exports write float32's limit, or float64's, for nodata. Past 1e150, squares overflow.
_FILL, _TOO_LARGE = (3.4e38, 3.403e38), 1e150


class Gaps:
    """Counts incomplete rows over the batches of a pass."""

    def __init__(self) -> None:
        self._rows = 0
        self._by_column: Counter[str] = Counter()

    def complete(self, values: Floats, names: Sequence[str], among: Mask) -> Mask:
        """Which of the rows `among` have a value in every column."""
        if max(-values.min(), values.max()) < _FILL[0]:
            return among
        sizes = np.abs(values)
        finite = (sizes < _FILL[0]) | ((sizes > _FILL[1]) & (sizes < _TOO_LARGE))
        whole: Mask = among & finite.all(axis=1)
        lacking = (~finite[among & ~whole]).sum(axis=0)
        for at in np.flatnonzero(lacking).tolist():
            self._by_column[names[at]] += int(lacking[at])
        self._rows += int(among.sum() - whole.sum())
        return whole

    def require(self, filled: Mask, name: str, among: Mask) -> Mask:
        """Which of the rows `among` are also `filled` in one more column."""
        return self.complete(np.where(filled, 0, np.nan)[:, None], [name], among)

    @property
    def cause(self) -> str:
        worst = self._by_column.most_common(_MOST_NAMED)
        if len(worst) == 1:
            return f"an empty or missing value in {quote(worst[0][0])}"
        named = ", ".join(f"{quote(name)} ({count:,})" for name, count in worst)
        others = len(self._by_column) - len(worst)
        return f"an empty or missing value in {named}" + (f" or {others:,} more" if others else "")

    @property
    def losses(self) -> tuple[Skipped, ...]:
        return (Skipped(self._rows, "row", self.cause),) if self._rows else ()
