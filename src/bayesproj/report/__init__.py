"""Plots of a fitted model, in scikit-learn's display convention, and the HTML report."""

from bayesproj.report.confusion import ConfusionDisplay, PairsDisplay
from bayesproj.report.dimension import DimensionDisplay
from bayesproj.report.loadings import LoadingsDisplay
from bayesproj.report.projection import ProjectionDisplay
from bayesproj.report.selection import SelectionDisplay

__all__ = [
    "ConfusionDisplay",
    "DimensionDisplay",
    "LoadingsDisplay",
    "PairsDisplay",
    "ProjectionDisplay",
    "SelectionDisplay",
]
