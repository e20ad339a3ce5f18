"""The columns of a table that a fitted model takes as its features."""

from dataclasses import replace

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.quoting import listing, quote
from bayesproj.statistics.labels import match
from bayesproj.tables.columns import (
    ColumnChoice,
    Roles,
    choose_features,
    doubtful_header,
    match_by_name,
)
from bayesproj.tables.profiles import present
from bayesproj.tables.table import Table


def expected_names(model: FittedModel) -> tuple[str, ...]:
    return model.narrowed().features.names or ()


def match_features(table: Table, roles: Roles, model: FittedModel) -> ColumnChoice:
    """The table's columns for the features of `model.narrowed()`, in their order."""
    categories = model.narrowed().features.categories
    if not model.features.names:
        features = _match_by_position(table, roles, model)
        note = f"The model has no feature names, so it took these in order: {listing(features)}."
        return ColumnChoice(features, categories, notes=(note,))
    features = match_by_name(table, expected_names(model), "the model needs")
    if barred := set(features) - set(replace(roles, group=None).allowed(table)):
        raise ValueError(
            f"the model needs the column {quote(min(barred))}, which the options leave out of the "
            "features or give another role."
        )
    return ColumnChoice(features, categories)


def _match_by_position(table: Table, roles: Roles, model: FittedModel) -> tuple[str, ...]:
    """For a model without feature names, the columns of measurements count from the left."""
    (choice,) = choose_features([table], roles)
    texts = () if roles.columns or model.features.categories else choice.categories
    features = [name for at, name in enumerate(choice.features) if at not in texts]
    n_features, selected = model.n_features_in_, model.selected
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
    elif selected:  # the table has the selected columns alone, in the order of the training table
        features = [features[rank] for rank in np.argsort(np.argsort(selected))]
    if table.header_assumed and _could_be_a_row(features, model.narrowed()):
        raise doubtful_header(table, features)
    return tuple(features)


def _holds_labels(table: Table, name: str, model: FittedModel) -> bool:
    cells = present(table.head.cells[name].unique(), table)
    try:
        return set(match(cells, model.classes_)) <= set(model.classes_.tolist())
    except ValueError:
        return False


def _could_be_a_row(header: list[str], model: FittedModel) -> bool:
    """Whether the names are numbers near the training range, other than 0, 1, 2, ..."""
    try:
        values = np.array([name.replace(",", ".") for name in header], float)
    except ValueError:
        return False
    low, high = np.array(model.features.minimum), np.array(model.features.maximum)
    plausible = (abs(2 * values - low - high) <= 5 * (high - low)).mean() >= 0.5
    counts_up = len(values) > 2 and values[0] in (0, 1) and (np.diff(values) == 1).all()
    return bool(plausible and not counts_up)
