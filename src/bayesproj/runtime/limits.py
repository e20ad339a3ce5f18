"""The stated limits on inputs and options, checked before any work. See docs/limits.md."""

from numbers import Integral
from typing import Any, Literal, TypeAlias

MAX_CLASSES = 2_000
MAX_FEATURES = 200_000
MAX_SPAN = 8_192
MAX_COVARIANCE_BYTES = 2 * 2**30
MAX_FILE_BYTES = 512 * 2**20
Auto: TypeAlias = Literal["auto"]


def check_class_count(n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"the labels take at least {n_classes:,} values, and the limit is {MAX_CLASSES:,} "
            "classes. Is this an ID column or a continuous target?"
        )


def check_feature_count(n_features: int) -> None:
    if n_features > MAX_FEATURES:
        raise ValueError(
            f"there are {n_features:,} features, and the limit is {MAX_FEATURES:,}. "
            "Bin or select features first."
        )


def check_span(n_rows: int, n_features: int) -> None:
    if min(n_rows, n_features) > MAX_SPAN:
        raise ValueError(
            f"there are {n_rows:,} rows and {n_features:,} features, and the limit on the lesser "
            f"of the two is {MAX_SPAN:,}. Bin or select features first, or use fewer rows."
        )


def covariances_fit(n_classes: int, n_features: int) -> bool:
    return 8 * n_classes * n_features**2 <= MAX_COVARIANCE_BYTES


def check_covariance_size(n_classes: int, n_features: int) -> None:
    if not covariances_fit(n_classes, n_features):
        size = 8 * n_classes * n_features**2
        raise ValueError(
            f"the covariances of {n_classes:,} classes in {n_features:,} features would take "
            f"{size / 2**30:.1f} GiB, and the limit is {MAX_COVARIANCE_BYTES / 2**30:.0f} GiB. "
            "Bin or select features first."
        )


def check_file_size(path: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(
            f"{path} takes {size / 2**20:,.0f} MiB, and the limit for saved models and "
            f"statistics is {MAX_FILE_BYTES // 2**20} MiB."
        )


def check_number(name: str, value: Any, kind: type, least: int) -> None:
    """Refuse anything but "auto" or a finite number of this kind from `least` up."""
    if isinstance(value, str) and value == "auto":
        return
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    if not (is_number and least <= value < float("inf")):
        noun = "a whole number" if kind is Integral else "a number"
        raise ValueError(f'{name} must be "auto" or {noun} from {least} up, not {value!r}.')
