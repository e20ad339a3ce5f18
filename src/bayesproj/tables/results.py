"""The columns that `predict` adds to a table."""

import re
from collections.abc import Callable

from bayesproj.tables.table import Table

PREDICTED, CONFIDENCE, TYPICALITY = "predicted", "confidence", "typicality"
#: Put before a label, before the names above for a group's verdict, and before the name of a
#: column that a new one would displace.
PROBABILITY, GROUP, PREVIOUS = "probability_", "group_", "previous_"
_ADDED: Callable[[str], object] = re.compile(
    f"({PREVIOUS})*({GROUP})?({PREDICTED}|{CONFIDENCE}|{TYPICALITY}|{PROBABILITY}.*)", re.DOTALL
).fullmatch


def is_earlier_result(table: Table, name: str) -> bool:
    return bool(_ADDED(name)) and PREDICTED in table.names
