"""Find the few axes, or bands, on which Gaussian classes are least often confused."""

from importlib import import_module
from typing import Any

import lazy_loader

# Names load on first use, so that the command line and a saved model start without scikit-learn.
_public_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    return _public_name(name)
