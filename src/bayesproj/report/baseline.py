"""LDA's view of the same rows, to stand beside a model's."""

from dataclasses import replace

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.statistics.summary import Summary
from bayesproj.workflow.folds import lda_beside


def lda_view(model: FittedModel, summary: Summary) -> FittedModel:
    """LDA on the axes that a plot of `model` would have, each facing the way that its own does."""
    lda = lda_beside(model, summary, min(model.n_components_, 2))
    ours, theirs = (each.transform(summary.sample.X) for each in (model, lda))
    agreement = (ours[:, : lda.n_components_] * (theirs - theirs.mean(axis=0))).sum(axis=0)
    flip = np.diag(np.where(agreement < 0, -1.0, 1.0))
    turned = replace(lda, components_=flip @ lda.components_, gaussians=lda.gaussians.project(flip))
    return replace(turned, colours=model.colours)
