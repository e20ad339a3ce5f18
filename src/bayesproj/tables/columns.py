"""The features of a table: chosen for a fit, or matched to those of a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.quoting import listing, not_found, quote
from bayesproj.statistics.labels import match
from bayesproj.tables.bookkeeping import EMPTY
from bayesproj.tables.header import is_number
from bayesproj.tables.names import match_names, positions_of
from bayesproj.tables.survey import Survey, present
from bayesproj.tables.table import TRANSPOSE_HINT, Table

_LEAST_WAVELENGTH = 100  # in nanometres or per centimetre


@dataclass(frozen=True)
class Roles:
    """What the user says about the columns.

    `columns` and `exclude` are lists of names. `ungrouped` declines an identifier's groups, and
    `nodata` is as in `Rows`.
    """

    label: str | None = None
    group: str | None = None
    weight: str | None = None
    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ungrouped: bool = False
    nodata: tuple[float, ...] | None = ()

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
class Choice:
    """The columns to read from one table.

    Attributes
    ----------
    features : their names, though the rules that need labels may yet leave some out
    categories : the numbers, among `columns`, of those that hold levels
    identifiers : those that may group the rows
    empty : those passed over for being empty so far
    notes : what to tell the user
    """

    features: tuple[str, ...]
    categories: tuple[int, ...] = ()
    identifiers: tuple[str, ...] = ()
    empty: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.features + self.identifiers


def choose_features(tables: Sequence[Table], roles: Roles) -> tuple[Survey, list[Choice]]:
    """The columns that the user lists, or else all that pass the rules, in each table."""
    first, allowed = tables[0], roles.allowed(tables[0])
    survey = Survey.of(first, allowed, numbers=not roles.columns)
    shared = {name for name in first.names if all(table.find(name) for table in tables)}
    if roles.columns:
        survey = Survey(survey.columns)
    else:
        unshared = dict.fromkeys(survey.categories - shared, "text that some of the tables lack")
        survey = replace(survey, reasons=unshared | survey.reasons)
    features = require_some(first, survey.features, survey)
    _check_named(first, features)
    empty = tuple(name for name, reason in survey.reasons.items() if reason == EMPTY)
    # An identifier groups the rows even if the user has left it out of the features.
    others = set(first.names) - {*allowed, *roles.special(first).values()}
    spare = Survey.of(first, sorted(others), numbers=False).only_identifiers()
    survey = Survey(survey.columns + spare.columns, survey.reasons | spare.reasons)
    identifiers = tuple(name for name in survey.identifiers if roles.finds_group and name in shared)
    levelled = survey.categories | set(identifiers)
    categories = tuple(at for at, name in enumerate(features + identifiers) if name in levelled)
    choice = Choice(features, categories, identifiers, empty)
    return survey, [choice, *(_match_table(table, roles, first, choice) for table in tables[1:])]


def require_some(table: Table, features: tuple[str, ...], survey: Survey) -> tuple[str, ...]:
    if not features:
        raise ValueError(
            f"{table.path} has no column of measurements to use"
            + (f": {survey.left_out}. " if survey.left_out else ". ")
            + "Check --separator and --skip-rows, or name the features with --columns."
        )
    return features


def _check_named(table: Table, features: Sequence[str]) -> None:
    """Refuse a first row of data that passes for the header because --label names its class."""
    if table.header_assumed and not table.dialect.no_header and all(map(is_number, features)):
        positions = list(positions_of(features).values())
        spectral = len(positions) == len(features) and positions == sorted(positions)
        if not (spectral and positions[0] >= _LEAST_WAVELENGTH):
            raise _doubtful_header(table, features)


def expected_names(model: FittedModel) -> tuple[str, ...]:
    return model.narrowed().features.names or ()


def match_features(table: Table, roles: Roles, model: FittedModel) -> Choice:
    """The table's columns for the features of `model.narrowed()`, in their order."""
    if not model.features.names:
        return _match_by_place(table, roles, model)
    features = match_by_name(table, expected_names(model), "the model needs")
    if barred := set(features) - set(replace(roles, group=None).allowed(table)):
        raise ValueError(
            f"the model needs the column {quote(min(barred))}, which the options leave out of the "
            "features or give another role."
        )
    return Choice(features, tuple(model.narrowed().columns.category_columns))


def _match_table(table: Table, roles: Roles, first: Table, choice: Choice) -> Choice:
    """A further table's columns for the features of the first, which must be all that it has."""
    features = match_by_name(table, choice.features, f"{first.path} has")
    others = [name for name in table.names if not roles.columns and first.find(name) is None]
    survey = Survey.of(table, others)
    if measured := [name for name in survey.features if name not in survey.categories]:
        raise ValueError(
            f"{table.path} has {listing(measured)}, which {first.path} lacks. "
            "List the features that they share with --columns."
        )
    identifiers = match_by_name(table, choice.identifiers, f"{first.path} has")
    empty = tuple(filter(None, map(table.find, choice.empty)))
    return Choice(features, choice.categories, identifiers, empty)


def match_by_name(table: Table, wanted: Sequence[str], who_needs: str) -> tuple[str, ...]:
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
    down_the_side = present(table.head.cells[table.names[0]])
    return TRANSPOSE_HINT * (name.casefold() in map(str.casefold, down_the_side))


def _require(table: Table, name: str, flag: str) -> str:
    if (found := table.find(name)) is not None:
        return found
    headless = 2 * sum(map(is_number, table.names)) >= len(table.names)
    hint = " If that row is data, pass --no-header." if headless else ""
    hint = _transpose_hint(table, name) or hint
    raise ValueError(f"{flag}: in {table.path}, {not_found(name, table.names)}{hint}")


def _match_by_place(table: Table, roles: Roles, model: FittedModel) -> Choice:
    """For a model without feature names, the columns of measurements count from the left."""
    survey, (choice,) = choose_features([table], replace(roles, ungrouped=True))
    any_kind = roles.columns or model.columns.categories
    features = [name for name in choice.features if any_kind or name not in survey.categories]
    n_features, selected = model.n_features_in_, model.features.selected
    if roles.label is None and not roles.columns and len(features) == n_features + 1:
        labels = [name for name in features if _holds_labels(table, name, model)]
        if len(labels) == 1:
            features.remove(labels[0])
    if len(features) != n_features and not (selected and len(features) == len(selected)):
        raise ValueError(
            f"the model has {n_features} features and no names for them, but {table.path} has "
            f"{len(features)} columns of measurements: {listing(features)}. "
            "Choose with --columns or --exclude."
        )
    if selected and len(features) == n_features:
        features = [features[at] for at in selected]
    elif selected:  # its own columns alone, still in the order of the training table
        features = [features[rank] for rank in np.argsort(np.argsort(selected))]
    if table.header_assumed and not table.dialect.no_header:
        _check_header(table, features, model.narrowed())
    note = f"The model has no feature names, so it took these in order: {listing(features)}."
    return Choice(tuple(features), tuple(model.narrowed().columns.category_columns), notes=(note,))


def _holds_labels(table: Table, name: str, model: FittedModel) -> bool:
    cells = present(table.head.cells[name].unique())
    try:
        return set(match(cells, model.classes_)) <= set(model.classes_.tolist())
    except ValueError:
        return False


def _check_header(table: Table, features: list[str], model: FittedModel) -> None:
    """Refuse a header of numbers that could be the first row of data."""
    try:
        values = np.array([name.replace(",", ".") for name in features], float)
    except ValueError:
        return
    low, high = np.array(model.features.minimum), np.array(model.features.maximum)
    plausible = (abs(2 * values - low - high) <= 5 * (high - low)).mean() >= 0.5
    counts_up = len(values) > 2 and values[0] in (0, 1) and (np.diff(values) == 1).all()
    if plausible and not counts_up:
        raise _doubtful_header(table, features)


def _doubtful_header(table: Table, features: Sequence[str]) -> ValueError:
    return ValueError(
        f"{table.path} starts with the numbers {listing(features)}. Pass --no-header if they are "
        "data, or --skip-rows 0 if they are the header."
    )
