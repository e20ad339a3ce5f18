"""What `fit`, `select` and `evaluate` find out, as one record to print and to report."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel
    from bayesproj.projection.settings import Settings
    from bayesproj.statistics.dataset import Dataset, Skipped
    from bayesproj.validation.evaluation import Confusion
    from bayesproj.workflow.source import Source


@dataclass(frozen=True)
class Outcome:
    """A model and how it scored.

    Attributes
    ----------
    source : the input; for `evaluate`, the rows that were scored
    read_dataset : gives `dataset`, which for `evaluate` costs another pass over the input
    confusion : the model's, on held-out rows; None if no row could be held out
    lda : LDA's, on the same rows; None for `evaluate`
    scored_on : completes "Held out: ...", such as "cross-validation by polygon"
    losses : all that was left out, of training and of test rows
    notes : the input's, the model's and the evaluation's, each a sentence
    trained : whether the model was fitted to `dataset`; false for `evaluate`
    settings : those of `fit`, with the priors that it used
    """

    model: FittedModel
    source: Source
    read_dataset: Callable[[], Dataset]
    confusion: Confusion | None
    lda: Confusion | None
    scored_on: str
    losses: tuple[Skipped, ...]
    notes: tuple[str, ...]
    trained: bool = True
    settings: Settings | None = None

    @cached_property
    def dataset(self) -> Dataset:
        """The source's labelled rows.

        For `evaluate` they have the features of `model.narrowed()`, and may lack classes of the
        model or hold others.
        """
        return self.read_dataset()
