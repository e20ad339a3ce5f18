"""The model's type, for the modules that the model itself imports."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel as Stages
else:
    Stages = Any

__all__ = ["Stages"]
