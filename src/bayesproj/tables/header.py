"""Which of a sheet's first rows is the header, below any title."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from bayesproj.tables.table import Dialect, fold

#: How many rows, beyond --skip-rows, are searched.
SEARCHED_ROWS = 200
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


class Header(NamedTuple):
    """The names, the place of the first row of data, and how many expected names were met."""

    names: list[str]
    first_row: int
    hits: int


def find_header(
    rows: Sequence[Sequence[str]], expected: Collection[str], dialect: Dialect
) -> Header | None:
    """The row with most of the `expected` names or, if none has any, the first full row."""
    filled = {
        at: count
        for at, row in enumerate(rows)
        if (count := sum(1 for cell in row if cell.strip())) and at >= (dialect.skip_rows or 0)
    }
    if not filled:
        return None
    first = min(filled)
    if dialect.no_header:
        return Header([f"column{at + 1}" for at in range(len(rows[first]))], first, 0)
    counts = Counter(filled.values())
    usual = max(counts, key=lambda count: (counts[count], count))
    wanted = {fold(name) for name in expected}
    places = [first] if dialect.skip_rows is not None else list(filled)
    best, most = None, 0
    for at in places:
        if most == len(wanted):
            break
        if 2 * filled[at] > usual or len(places) == 1:
            hits = _count_names(rows, at, wanted)
            best, most = (at, hits) if hits > most else (best, most)
    if best is None:
        # The header of a column of row names is often empty.
        full = usual - 1 if usual > 3 else usual
        best = next((at for at in places if filled[at] >= full), first)
    return Header(list(rows[best]), best + 1, most)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def _count_names(rows: Sequence[Sequence[str]], at: int, wanted: set[str]) -> int:
    """How many wanted names a row holds. A word that recurs in its column is a value."""
    row = rows[at]
    found = [(column, cell) for column, cell in enumerate(row) if fold(cell) in wanted]
    if len(found) == 1 and not is_number(found[0][1]):
        column, cell = found[0]
        if any(other != row and other[column : column + 1] == [cell] for other in rows):
            return 0
    return len({fold(cell) for _, cell in found})
