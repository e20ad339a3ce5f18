"""The one fit, stage by stage. Estimators, commands, outer folds and scenes all come here."""

from bayesproj.model.fitted import FittedModel
from bayesproj.projection.fit import fit_model
from bayesproj.projection.settings import Settings
from bayesproj.selection import fit as selection
from bayesproj.selection.settings import SelectionSettings
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import Split


def fit(
    summary: Summary,
    settings: Settings | SelectionSettings,
    splits: list[Split] | None = None,
    final: bool = True,
) -> FittedModel:
    """Fit every stage, settling each "auto" on `splits` of the sample or on seeded folds.

    Unless `final`, the rows are a training fold, and only the model's labels and probabilities
    matter.
    """
    if isinstance(settings, SelectionSettings):
        return select(summary, settings, splits, final).model
    return fit_model(summary, settings, splits)


def select(
    summary: Summary,
    settings: SelectionSettings,
    splits: list[Split] | None = None,
    final: bool = True,
) -> selection.Selection:
    """As `fit`, with what is known of each chosen feature."""
    return selection.select(summary, settings, splits, final)
