"""Plots of a fitted model, in scikit-learn's display convention, and the HTML report."""

from bayesproj.report.confusion import ConfusionDisplay, DimensionDisplay, PairsDisplay, RocDisplay
from bayesproj.report.importance import EffectDisplay, ImportanceDisplay
from bayesproj.report.loadings import LoadingsDisplay, SelectionDisplay
from bayesproj.report.page import write_report
from bayesproj.report.projection import ProjectionDisplay, TypicalityDisplay

__all__ = [
    "ConfusionDisplay",
    "DimensionDisplay",
    "EffectDisplay",
    "ImportanceDisplay",
    "LoadingsDisplay",
    "PairsDisplay",
    "ProjectionDisplay",
    "RocDisplay",
    "SelectionDisplay",
    "TypicalityDisplay",
    "write_report",
]
