"""Options that are a number, or "auto" for validation to choose."""

from numbers import Integral
from typing import Any, Literal, TypeAlias

Auto: TypeAlias = Literal["auto"]


def check_number(name: str, value: Any, kind: type, least: int) -> None:
    """Refuse anything but "auto" or a finite number of this kind from `least` up."""
    if isinstance(value, str) and value == "auto":
        return
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    if not (is_number and least <= value < float("inf")):
        noun = "a whole number" if kind is Integral else "a number"
        raise ValueError(f'{name} must be "auto" or {noun} from {least} up, not {value!r}.')
