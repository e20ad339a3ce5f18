"""Find the few axes, or bands, on which Gaussian classes are least often confused."""

from importlib import import_module
from typing import Any

# Names load on first use, so that the command line and a saved model start without scikit-learn.
_HOMES = {
    "ClassStatistics": "statistics.moments",
    "GaussianClasses": "gaussians.classes",
    "load": "model.file",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
