"""The one fit, stage by stage. Estimators, commands, outer folds and scenes all come here."""

from dataclasses import replace
from typing import Any

from bayesproj.model.columns.fit import fit_columns
from bayesproj.model.fitted import FittedModel
from bayesproj.model.record import Features
from bayesproj.projection.fit import fit_model
from bayesproj.projection.settings import Settings
from bayesproj.runtime.limits import check_span
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.runtime.wording import warn_of
from bayesproj.selection import fit as selection
from bayesproj.selection.settings import SelectionSettings
from bayesproj.selection.subset_classifier import Gaps
from bayesproj.statistics.copies import merged
from bayesproj.statistics.labels import check_learnable
from bayesproj.statistics.summary import Summary
from bayesproj.validation.baseline import fit_lda
from bayesproj.validation.splits import Split, carried
from bayesproj.validation.typicality import fit_typicality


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
    check_span(*summary.sample.X.shape)
    with single_threaded_blas():
        training = _Training(summary, splits, final)
        return training.completed(fit_model(training.summary, settings, training.splits))


def select(
    summary: Summary,
    settings: SelectionSettings,
    splits: list[Split] | None = None,
    final: bool = True,
) -> selection.Selection:
    """As `fit`, with what is known of each chosen feature."""
    with single_threaded_blas():
        training = _Training(summary, splits, final, expand=False)
        found = selection.select(
            training.summary, settings, training.splits, final, training.gaps()
        )
        return replace(found, model=training.completed(found.model))


def fit_baseline(
    summary: Summary, priors: Any = None, n_components: int | None = None
) -> FittedModel:
    """Linear discriminant analysis, on the same features as a fit would have."""
    training = _Training(summary, None, final=False)
    return training.completed(fit_lda(training.summary, priors, n_components))


def as_features(summary: Summary) -> Summary:
    """The rows as a fit sees them: copies merged, and columns as finite features."""
    return _Training(summary, None, final=False).summary


class _Training:
    """The stages that go before the axes, and the one that goes beside them."""

    def __init__(
        self, given: Summary, splits: list[Split] | None, final: bool, expand: bool = True
    ) -> None:
        if final:
            check_learnable(given.labels, given.sizes)
        distinct = merged(given)
        self._given, self._final, self._prepared = given, final, fit_columns(distinct, expand)
        self.summary = self._prepared.summary
        self.splits = None if splits is None else carried(splits, given, distinct)
        if final:
            warn_of(self._prepared.notes)

    def gaps(self) -> Gaps | None:
        """The cells of `summary` that are fills, if there are any."""
        cells, imputer = self._prepared.gaps, self._prepared.columns.imputer
        return Gaps(cells, imputer) if imputer and cells is not None and cells.any() else None

    def completed(self, model: FittedModel) -> FittedModel:
        """A model of `summary`, as a model of the columns given."""
        prepared, read, selected = self._prepared, self.summary, model.features.selected
        gaps = prepared.gaps
        if selected is not None:
            gaps = None if gaps is None else gaps[:, selected]
            read = read.with_sample(replace(read.sample, X=read.sample.X[:, selected], names=None))
        features = Features.of(prepared.minimum, prepared.maximum, self._given.sample.names)
        return replace(
            model,
            columns=prepared.columns,
            features=replace(features, selected=selected),
            record=replace(
                model.record,
                class_counts=tuple(self._given.counts.tolist()),
                notes=(*prepared.notes, *model.record.notes),
            ),
            typicality_stage=fit_typicality(read, self.splits, gaps) if self._final else None,
        )
