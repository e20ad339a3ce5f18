"""What is public: the names that the reference shows, and whose docstrings the tests check."""

import inspect
from importlib import import_module

MODULES = ("bayesproj", "bayesproj.scenes", "bayesproj.report")

#: These classes also have methods for the package's own use, so their public ones are listed.
#: Of any other class, every method that bayesproj defines without a leading underscore is public.
LISTED_METHODS = {
    "Area": (),
    "ClassStatistics": ("from_data", "load", "save"),
    "FittedModel": (
        "decide",
        "decision_function",
        "predict",
        "predict_log_proba",
        "predict_proba",
        "save",
        "transform",
        "typicality",
        "with_costs",
        "with_priors",
    ),
    "GaussianClasses": ("project", "with_priors"),
    "Scene": (),
    "TrainingPixels": ("arrays",),
    "TypicalityDisplay": ("from_estimator", "plot"),
}


def public_objects():
    """Every public class and function, by the full name under which it is imported."""
    modules = map(import_module, MODULES)
    return {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in modules
        for name in module.__all__
    }


def public_methods(cls):
    """The names of a public class's public methods. Those of scikit-learn's are left out."""
    if cls.__name__ in LISTED_METHODS:
        return LISTED_METHODS[cls.__name__]
    return tuple(
        name
        for name, method in inspect.getmembers(cls, inspect.isroutine)
        if name[0] != "_" and (getattr(method, "__module__", None) or "").startswith("bayesproj")
    )
