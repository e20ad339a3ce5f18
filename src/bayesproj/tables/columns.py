"""The part that each column of a table plays in a fit: label, group, weight, feature or none."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from bayesproj.runtime.quoting import listing, not_found
from bayesproj.tables.association import Suspicion
from bayesproj.tables.bookkeeping import (
    EMPTY,
    IDENTIFIER,
    NEARLY_ALL,
    RARE_TEXT,
    find_bookkeeping,
    is_named_as_source,
    reason_from_cells,
)
from bayesproj.tables.header import is_number
from bayesproj.tables.names import match_names, positions_of
from bayesproj.tables.profiles import ColumnProfile, present, profile_columns
from bayesproj.tables.table import TRANSPOSE_HINT, UNNAMED, Table

_LEAST_WAVELENGTH = 100  # in nanometres or per centimetre


@dataclass(frozen=True)
class Roles:
    """What the user says about the columns.

    `columns` and `exclude` are lists of names. `ungrouped` says not to look for groups.
    """

    label: str | None = None
    group: str | None = None
    weight: str | None = None
    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ungrouped: bool = False

    @property
    def finds_group(self) -> bool:
        return self.group is None and not self.ungrouped

    def special(self, table: Table) -> dict[str, str]:
        """The table's own names for the label, group and weight columns, by role."""
        wanted = {"label": self.label, "group": self.group, "weight": self.weight}
        found = {
            role: _require(table, name, f"--{role}")
            for role, name in wanted.items()
            if name is not None
        }
        if len(set(found.values())) < len(found):
            raise ValueError("--label, --group and --weight must name different columns.")
        return found

    def allowed(self, table: Table) -> list[str]:
        """The columns that may be features."""
        names = match_names(self.columns, table.names, "--columns") if self.columns else table.names
        barred = {*match_names(self.exclude, table.names, "--exclude")}
        barred.update(self.special(table).values())
        return [name for name in names if name not in barred]


@dataclass(frozen=True)
class ColumnChoice:
    """The columns to read from one table.

    Attributes
    ----------
    features : their names, though the rules that need labels may yet leave some out
    categories : the numbers, among `features`, of those that hold levels
    suspects : other columns that may name the rows' sources, with what is known of each
    left_out : the reason why each other column is no feature, unless the user said so
    notes : what to tell the user
    """

    features: tuple[str, ...]
    categories: tuple[int, ...] = ()
    suspects: dict[str, Suspicion] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.features, *self.suspects)


def choose_features(tables: Sequence[Table], roles: Roles) -> list[ColumnChoice]:
    """For each table, the columns that the user lists, or else all that are not bookkeeping."""
    first = tables[0]
    columns = profile_columns(first, roles.allowed(first))
    left_out = {}
    if not roles.columns:
        unshared = [one for one in columns if one.is_category and not _in_all(tables, one.name)]
        left_out = {column.name: "text that some of the tables lack" for column in unshared}
        left_out |= find_bookkeeping(first, columns)
    kept = [column for column in columns if column.name not in left_out]
    features = tuple(column.name for column in kept)
    require_features(first, features, left_out)
    _check_named(first, features)
    categories = tuple(at for at, column in enumerate(kept) if column.is_category)
    choice = ColumnChoice(features, categories, left_out=left_out)
    return [choice, *(_match_table(table, roles, first, choice) for table in tables[1:])]


def with_suspects(
    tables: Sequence[Table], roles: Roles, choices: Sequence[ColumnChoice]
) -> list[ColumnChoice]:
    """The choices, with the unused columns that may group the rows, even if they are excluded."""
    first = tables[0]
    used = {*choices[0].features, *roles.special(first).values()}
    unused = [name for name in first.names if name not in used and _in_all(tables, name)]
    suspects = {
        column.name: suspicion
        for column in profile_columns(first, unused if roles.finds_group else [])
        if (suspicion := _suspicion(column, reason_from_cells(column)))
    }
    return [
        replace(choice, suspects={str(table.find(name)): why for name, why in suspects.items()})
        for table, choice in zip(tables, choices, strict=True)
    ]


def stems_of(names: pa.ChunkedArray) -> pa.ChunkedArray:
    """Names with a star in place of their last number, so that `309_1` gives `309_*`."""
    return pc.replace_substring_regex(names.cast(pa.string()), r"\d+\D*$", "*")


def _suspicion(column: ColumnProfile, reason: str | None) -> Suspicion | None:
    could_name = column.is_category or is_named_as_source(column.words)
    if not could_name or reason not in (None, IDENTIFIER, RARE_TEXT):
        return None
    n_values, n_rows = len(column.counts), column.counts.total()
    mostly_distinct = n_values > NEARLY_ALL * n_rows
    if mostly_distinct and 2 < len(stems_of(column.cells).unique()) <= n_rows / 2:
        return "stem"
    if reason == IDENTIFIER:
        return "identifier" if n_values < n_rows else None
    return None if mostly_distinct else "repeats"


def _in_all(tables: Sequence[Table], name: str) -> bool:
    return all(table.find(name) for table in tables)


def describe_left_out(left_out: dict[str, str]) -> str:
    """The columns by reason. Those with neither a name nor a value go without saying."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        if not (reason == EMPTY and name.startswith(UNNAMED)):
            by_reason.setdefault(reason, []).append(name)
    return "; ".join(f"{listing(names)} ({reason})" for reason, names in by_reason.items())


def require_features(table: Table, features: Collection[object], left_out: dict[str, str]) -> None:
    if not features:
        reasons = describe_left_out(left_out)
        raise ValueError(
            f"{table.path} has no column of measurements to use{': ' * bool(reasons)}{reasons}. "
            "Check --separator and --skip-rows, or name the features with --columns."
        )


def _check_named(table: Table, features: Sequence[str]) -> None:
    """Refuse a first row of data that passes for the header because --label names its class."""
    if table.header_assumed and all(map(is_number, features)):
        positions = list(positions_of(features).values())
        spectral = len(positions) == len(features) and positions == sorted(positions)
        if not (spectral and positions[0] >= _LEAST_WAVELENGTH):
            raise doubtful_header(table, features)


def doubtful_header(table: Table, features: Sequence[str]) -> ValueError:
    return ValueError(
        f"{table.path} starts with the numbers {listing(features)}. Pass --no-header if they are "
        "data, or --skip-rows 0 if they are the header."
    )


def _match_table(table: Table, roles: Roles, first: Table, choice: ColumnChoice) -> ColumnChoice:
    """A further table's columns for the features of the first, which must be all that it has."""
    features = match_by_name(table, choice.features, f"{first.path} has")
    others = [name for name in table.names if not roles.columns and first.find(name) is None]
    numeric = [column for column in profile_columns(table, others) if not column.is_category]
    bookkeeping = find_bookkeeping(table, numeric)
    if measured := [column.name for column in numeric if column.name not in bookkeeping]:
        raise ValueError(
            f"{table.path} has {listing(measured)}, which {first.path} lacks. "
            "List the features that they share with --columns."
        )
    left_out = {own: why for name, why in choice.left_out.items() if (own := table.find(name))}
    return replace(choice, features=features, left_out=left_out)


def match_by_name(table: Table, wanted: Sequence[str], who_needs: str) -> tuple[str, ...]:
    """The table's own spellings of the `wanted` names, all of which it must have."""
    found = [table.find(name) for name in wanted]
    exact = set(wanted) & set(table.names)
    # Of two features that differ only in case, one must not stand in for the other.
    missing = [
        name
        for name, column in zip(wanted, found, strict=True)
        if column is None or (column != name and column in exact)
    ]
    if missing:
        used = set(found)
        others = [name for name in table.names if name not in used] or list(table.names)
        more = f" Also missing: {listing(missing[1:])}." if missing[1:] else ""
        raise ValueError(
            f"{who_needs} a column that {table.path} lacks: {not_found(missing[0], others)}{more}"
            + _transpose_hint(table, missing[0])
        )
    return tuple(filter(None, found))


def _transpose_hint(table: Table, name: str) -> str:
    first_column = present(table.head.cells[table.names[0]], table)
    return TRANSPOSE_HINT * (name.casefold() in map(str.casefold, first_column))


def _require(table: Table, name: str, flag: str) -> str:
    if (found := table.find(name)) is not None:
        return found
    headless = 2 * sum(map(is_number, table.names)) >= len(table.names)
    hint = " If that row is data, pass --no-header." if headless else ""
    hint = _transpose_hint(table, name) or hint
    raise ValueError(f"{flag}: in {table.path}, {not_found(name, table.names)}{hint}")
