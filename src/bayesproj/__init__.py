"""Find the few axes, or bands, on which Gaussian classes are least often confused."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesproj.criteria.error import (
        BayesError,
        CoincidingClassesError,
        bayes_confusion,
        bayes_error,
        bayes_error_gradient,
        bhattacharyya_bound,
    )
    from bayesproj.diagnostics.separability import separability
    from bayesproj.estimators.classifier import BayesClassifier
    from bayesproj.estimators.one_class import BayesOneClass
    from bayesproj.estimators.projection import BayesProjection
    from bayesproj.estimators.selector import BayesSelector
    from bayesproj.gaussians.classes import GaussianClasses
    from bayesproj.model.fitted import FittedModel, load
    from bayesproj.model.unlike import UnlikeWarning
    from bayesproj.search.best import best_projection
    from bayesproj.search.perturbation import perturbation_projection
    from bayesproj.search.result import Projection
    from bayesproj.search.transition import transition
    from bayesproj.statistics.moments import ClassStatistics

__all__ = [
    "BayesClassifier",
    "BayesError",
    "BayesOneClass",
    "BayesProjection",
    "BayesSelector",
    "ClassStatistics",
    "CoincidingClassesError",
    "FittedModel",
    "GaussianClasses",
    "Projection",
    "UnlikeWarning",
    "bayes_confusion",
    "bayes_error",
    "bayes_error_gradient",
    "best_projection",
    "bhattacharyya_bound",
    "load",
    "perturbation_projection",
    "separability",
    "transition",
]

# Names load on first use, so that the command line and a saved model start without scikit-learn.
_HOMES = {
    "BayesClassifier": "estimators.classifier",
    "BayesError": "criteria.error",
    "BayesOneClass": "estimators.one_class",
    "BayesProjection": "estimators.projection",
    "BayesSelector": "estimators.selector",
    "ClassStatistics": "statistics.moments",
    "CoincidingClassesError": "criteria.error",
    "FittedModel": "model.fitted",
    "GaussianClasses": "gaussians.classes",
    "Projection": "search.result",
    "UnlikeWarning": "model.unlike",
    "bayes_confusion": "criteria.error",
    "bayes_error": "criteria.error",
    "bayes_error_gradient": "criteria.error",
    "best_projection": "search.best",
    "bhattacharyya_bound": "criteria.error",
    "load": "model.fitted",
    "perturbation_projection": "search.perturbation",
    "separability": "diagnostics.separability",
    "transition": "search.transition",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]
