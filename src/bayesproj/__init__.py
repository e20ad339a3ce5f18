"""Find the few axes, or bands, on which Gaussian classes are least often confused."""

from importlib import import_module
from typing import Any

# Names load on first use, so that the command line and a saved model start without scikit-learn.
_HOMES = {
    "BayesProjection": "estimators.projection",
    "BayesSelector": "estimators.selector",
    "bayes_error": "criteria.error",
    "bayes_error_gradient": "criteria.error",
    "bhattacharyya_bound": "criteria.error",
    "best_projection": "search.best",
    "perturbation_projection": "search.perturbation",
    "separability": "analysis.separability",
    "FittedModel": "model.fitted",
    "ClassStatistics": "statistics.moments",
    "GaussianClasses": "gaussians.classes",
    "load": "model.file",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
