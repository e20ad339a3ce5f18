"""Which columns of a table to read: the features for a fit, or those that a model takes."""

import re
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.wording import listing, not_found, quote
from bayesproj.tables.bookkeeping import EMPTY, find_bookkeeping, profile_columns
from bayesproj.tables.layout import is_number
from bayesproj.tables.table import TRANSPOSE_HINT, UNNAMED, Table

_POSITION = re.compile(r"(\d+(?:\.\d+)?)\s*(nm)?")
_INTERVAL = re.compile(r"(\d+\.?\d*)(?:\s*[-:]\s*(\d+\.?\d*))?\s*(nm)?")
_LEAST_WAVELENGTH = 100  # in nanometres or per centimetre


def match_names(
    lists: Iterable[str],
    names: Sequence[str],
    flag: str,
    wavelengths: Sequence[float] | None = None,
) -> list[str]:
    """The names that the lists pick, in the order of `names`. Every item must pick some.

    An exact name always means itself, whatever commas, colons or stars it holds. A range of numbers
    picks by `wavelengths` or, without those, among the names that are numbers.
    """
    place = {name: index for index, name in enumerate(names)}
    picked: set[str] = set()
    for text in lists:
        for item in [text] if text in place else filter(None, map(str.strip, text.split(","))):
            first, _, last = item.partition(":")
            if item in place:
                picked.add(item)
            elif first in place and last in place:
                start, stop = sorted((place[first], place[last]))
                picked.update(names[start : stop + 1])
            elif found := [name for name in names if fnmatchcase(name, item)]:
                picked.update(found)
            else:
                picked.update(_within(item, names, wavelengths, flag))
    return [name for name in names if name in picked]


def positions_of(names: Iterable[str]) -> dict[str, float]:
    """The names that are numbers, with or without "nm", as such."""
    return {name: float(found[1]) for name in names if (found := _POSITION.fullmatch(name))}


def wavelengths_of(names: Sequence[str]) -> tuple[float, ...] | None:
    """Names such as `400 nm` as nanometres. Bare numbers could as well be Raman shifts."""
    positions = positions_of(name for name in names if name.endswith("nm"))
    return tuple(positions.values()) if len(positions) == len(names) else None


def _within(
    item: str, names: Sequence[str], wavelengths: Sequence[float] | None, flag: str
) -> list[str]:
    positions = dict(zip(names, wavelengths, strict=True)) if wavelengths else positions_of(names)
    interval = _INTERVAL.fullmatch(item)
    if not (positions and interval and (interval[2] or interval[3])):
        raise ValueError(f"{flag}: {not_found(item, names)}")
    low, high = sorted((float(interval[1]), float(interval[2] or interval[1])))
    if found := [name for name, position in positions.items() if low <= position <= high]:
        return found
    raise ValueError(
        f"{flag}: no band lies at {item}. They run from {min(positions.values()):g} to "
        f"{max(positions.values()):g}{' nm' if wavelengths else ''}."
    )


class ColumnsRead(NamedTuple):
    """The features of a table.

    Attributes
    ----------
    features : their names, though the rules that need labels may yet leave some out
    categories : the numbers, among `features`, of those that hold levels
    left_out : the reason why each other column is no feature, unless the user said so
    """

    features: tuple[str, ...]
    categories: tuple[int, ...]
    left_out: dict[str, str]


def special_columns(table: Table) -> dict[str, str]:
    """The table's own names for the label, group and weight columns, by role."""
    found = {}
    for role, name in table.options.roles.items():
        if (own := table.find(name)) is None:
            headless = 2 * sum(map(is_number, table.names)) >= len(table.names)
            hint = (
                _transpose_hint(table, name) or " If that row is data, pass --no-header." * headless
            )
            raise ValueError(f"--{role}: in {table.path}, {not_found(name, table.names)}{hint}")
        found[role] = own
    if len(set(found.values())) < len(found):
        raise ValueError("--label, --group and --weight must name different columns.")
    return found


def choose_features(tables: Sequence[Table]) -> ColumnsRead:
    """The columns that the user lists, or else all that are not bookkeeping."""
    first, left_out = tables[0], {}
    columns = profile_columns(first, _allowed(first, special_columns(first).values()))
    if not first.options.columns:
        unshared = [one for one in columns if one.is_category and not in_all(tables, one.name)]
        left_out = {column.name: "text that some of the tables lack" for column in unshared}
        left_out |= find_bookkeeping(first, columns)
        for table in tables[1:]:
            _refuse_further_features(table, first)
    kept = [column for column in columns if column.name not in left_out]
    features = tuple(column.name for column in kept)
    require_features(first, features, left_out)
    if first.header_assumed and _could_be_data(features):
        raise ValueError(
            f"{first.path} starts with the numbers {listing(features)}. Pass --no-header if they "
            "are data, or --skip-rows 0 if they are the header."
        )
    categories = tuple(at for at, column in enumerate(kept) if column.is_category)
    return ColumnsRead(features, categories, left_out)


def match_features(table: Table, model: FittedModel) -> ColumnsRead:
    """The table's columns for the features of `model.narrowed()`, in their order."""
    needed = model.narrowed().features
    if not needed.names:
        return ColumnsRead(_match_by_position(table, model), needed.categories, {})
    features = match_by_name(table, needed.names, "the model needs")
    taken = [name for role, name in special_columns(table).items() if role != "group"]
    if barred := set(features) - set(_allowed(table, taken)):
        raise ValueError(
            f"the model needs the column {quote(min(barred))}, which the options leave out of the "
            "features or give another role."
        )
    return ColumnsRead(features, needed.categories, {})


def match_by_name(table: Table, wanted: Sequence[str], who_needs: str) -> tuple[str, ...]:
    """The table's own spellings of the `wanted` names, all of which it must have."""
    found = {name: table.find(name) for name in wanted}
    # Of two features that differ only in case, one must not stand in for the other.
    if missing := [name for name, own in found.items() if not own or name != own in found]:
        others = sorted(set(table.names) - set(found.values())) or table.names
        more = f" Also missing: {listing(missing[1:])}." if missing[1:] else ""
        raise ValueError(
            f"{who_needs} a column that {table.path} lacks: {not_found(missing[0], others)}{more}"
            + _transpose_hint(table, missing[0])
        )
    return tuple(filter(None, found.values()))


def in_all(tables: Sequence[Table], name: str) -> bool:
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


def _allowed(table: Table, taken: Collection[str]) -> list[str]:
    """The columns that --columns and --exclude leave, other than those `taken`."""
    listed = match_names(table.options.columns, table.names, "--columns")
    barred = {*match_names(table.options.exclude, table.names, "--exclude"), *taken}
    return [name for name in listed or table.names if name not in barred]


def _could_be_data(names: Sequence[str]) -> bool:
    """Whether names are all numbers, but neither wavelengths in order nor 0, 1, 2, ..."""
    positions = list(positions_of(names).values())
    if len(positions) < len(names):
        return all(map(is_number, names))
    steps = np.diff(positions)
    spectral = min(positions) >= _LEAST_WAVELENGTH and (all(steps > 0) or all(steps < 0))
    return not (spectral or (len(steps) > 1 and positions[0] <= 1 and all(steps == 1)))


def _refuse_further_features(table: Table, first: Table) -> None:
    others = profile_columns(table, [name for name in table.names if not first.find(name)])
    numeric = [column for column in others if not column.is_category]
    if measured := {column.name for column in numeric} - find_bookkeeping(table, numeric).keys():
        raise ValueError(
            f"{table.path} has {listing(sorted(measured))}, which {first.path} lacks. "
            "List the features that they share with --columns."
        )


def _match_by_position(table: Table, model: FittedModel) -> tuple[str, ...]:
    """For a model without feature names, the columns of measurements count from the left."""
    choice = choose_features([table])
    texts = () if table.options.columns or model.features.categories else choice.categories
    features = [name for at, name in enumerate(choice.features) if at not in texts]
    selected = model.selected or range(model.n_features_in_)
    if len(features) == model.n_features_in_:
        return tuple(features[at] for at in selected)
    if len(features) == len(selected):  # the selected columns alone, in their order in training
        return tuple(features[rank] for rank in np.argsort(np.argsort(selected)))
    raise ValueError(
        f"the model has {model.n_features_in_} features and no names for them, but {table.path} "
        f"has {len(features)} columns of measurements: {listing(features)}. "
        "Choose with --columns or --exclude."
    )


def _transpose_hint(table: Table, name: str) -> str:
    first_column = map(str, table.head.cells[table.names[0]].to_pylist())
    return TRANSPOSE_HINT * any(cell.strip().casefold() == name.casefold() for cell in first_column)
