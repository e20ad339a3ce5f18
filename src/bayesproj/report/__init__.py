"""Plots of a fitted model, in scikit-learn's display convention, and the HTML report."""

from bayesproj.report.confusion import ConfusionDisplay, PairsDisplay, RocDisplay
from bayesproj.report.dimension import DimensionDisplay
from bayesproj.report.importance import EffectDisplay, ImportanceDisplay
from bayesproj.report.loadings import LoadingsDisplay, SelectionDisplay
from bayesproj.report.projection import ProjectionDisplay
from bayesproj.report.typicality import TypicalityDisplay
from bayesproj.report.writing import write_report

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
