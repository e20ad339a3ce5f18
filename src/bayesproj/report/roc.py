"""The ROC curve of two classes."""

from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bayesproj.report.confusion import ScoreDisplay
from bayesproj.report.style import ACCENT, CONTRAST, LITERAL, MUTED, RULE, short
from bayesproj.validation.confusion import Confusion


class RocDisplay(ScoreDisplay):
    """Sensitivity against one minus specificity, with a dot where the model decides.

    Attributes
    ----------
    confusion : with `roc`, `sensitivity` and `specificity`, and which class is `positive`
    """

    def plot(self, ax: Axes | None = None, *, lda: Confusion | None = None) -> Self:
        ours = self.confusion
        if ours.roc is None:
            raise ValueError("a ROC curve needs a model of two classes, and rows of just those.")
        ax = self._start(ax)
        ax.plot([0, 1], [0, 1], color=RULE, linewidth=0.8, linestyle="dotted")
        for name, scores, colour in (("LDA", lda, MUTED), ("This model", ours, ACCENT)):
            if scores and scores.roc:
                label = f"{name}: area {scores.roc.area:.3f}"
                width = 1.8 if scores is ours else 1.0
                ax.plot(*scores.roc, color=colour, linewidth=width, label=label, clip_on=False)
        ax.plot(1 - ours.specificity, ours.sensitivity, "o", color=CONTRAST, clip_on=False)
        positive, negative = (short(label, 20) for label in np.roll(ours.labels, ours.positive))
        ax.set_xlabel(f"“{negative}” taken for “{positive}”", **LITERAL)
        ax.set_ylabel(f"“{positive}” found", **LITERAL)
        ax.set(xlim=(0, 1), ylim=(0, 1))
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        ax.legend(loc="lower right", frameon=False)
        return self
