"""Labels of any type, as sorted classes and a class number for each row."""

import unicodedata
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Labels, to_host
from bayesproj.runtime.wording import listing

TRUTHS = {"true": 1, "false": 0}


def as_labels(values: Any) -> Labels:
    """`values` as an array. NumPy would turn the NaN or numbers in a list of text into text."""
    array = to_host(values)
    mixed = (
        isinstance(values, list | tuple)
        and array.ndim == 1
        and array.dtype.kind == "U"
        and not all(isinstance(value, str) for value in values)
    )
    return np.array(values, dtype=object) if mixed or array.dtype.kind == "T" else array


def encode(values: Labels, what: str = "labels") -> tuple[Labels, Indices]:
    """`np.unique(values, return_inverse=True)`, without sorting the rows if it can."""
    if values.dtype.kind == "O":
        return _encode_objects(values, what)
    if values.dtype.kind in "iu" and len(values):
        low, high = values.min(), values.max()
        if int(high) - int(low) < len(values) and high < 2**62:
            offsets = values.astype(np.intp, copy=False)
            offsets = offsets - int(low) if low else offsets
            present = np.bincount(offsets) > 0
            distinct = (np.flatnonzero(present) + int(low)).astype(values.dtype)
            return distinct, offsets if present.all() else (present.cumsum() - 1)[offsets]
    distinct = np.unique(values)
    if distinct.dtype.kind == "f" and not np.isfinite(distinct).all():
        raise ValueError(f"the {what} hold NaN or infinity. Leave out those rows.")
    return distinct, np.searchsorted(distinct, values)


def _encode_objects(values: Labels, what: str) -> tuple[Labels, Indices]:
    items = values.tolist()
    try:
        distinct = sorted(set(items))
        missing = any(item is None or item != item for item in distinct)
    except TypeError:
        missing = True
    if missing:
        kinds = ", ".join(sorted({type(item).__name__ for item in items}))
        raise ValueError(
            f"the {what} have missing values or mixed types ({kinds}). "
            "Give every row one, all of one type."
        )
    number = {item: index for index, item in enumerate(distinct)}
    codes = np.fromiter(map(number.__getitem__, items), np.intp, len(items))
    return np.array(distinct, dtype=object), codes


def encode_classes(y: Labels) -> tuple[Labels, Indices]:
    """As `encode`, but refusing a continuous target."""
    labels, codes = encode(y)
    fraction = next((v for v in labels.tolist() if isinstance(v, float) and v % 1), None)
    if fraction is not None:
        raise ValueError(
            f"Unknown label type: continuous. The labels include {fraction}, which looks like a "
            "measurement rather than a class. Bin the target, or give the labels as text."
        )
    return labels, codes


def check_learnable(labels: Labels, sizes: Floats) -> None:
    """Refuse labels from which no classifier can be learnt, given each class's size."""
    present = np.flatnonzero(sizes)
    if not len(present):
        raise ValueError("every sample weight is zero, so no class has any rows.")
    if len(present) == 1:
        raise ValueError(
            f"the labels hold only 1 class, {show(labels[present[0]])}; at least 2 are needed."
        )
    lone = np.count_nonzero(sizes[present] < 1.5)
    if lone == len(present) > 2 or lone > max(len(present) / 2, 10):
        raise ValueError(
            f"the labels take {len(present):,} values in {sizes.sum():,.0f} rows, and {lone:,} "
            "of them occur once. Is this an ID column or a continuous target?"
        )


def lone_class_notes(labels: Labels, sizes: Floats) -> list[str]:
    return [
        f"Class {show(label)} has one row, so it borrows the pooled covariance."
        for label in labels[(sizes > 0) & (sizes <= 1 + 1e-9)]
    ]


def unite(first: Labels, second: Labels) -> tuple[Labels, Indices, Indices]:
    """The sorted union of two sets of classes, and where each set's classes lie in it."""
    if isinstance(first[0], str) != isinstance(second[0], str):
        raise ValueError(
            f"can't merge labels such as {show(first[0])} with labels such as {show(second[0])}: "
            "one part has text and the other numbers."
        )
    labels = np.union1d(first, second)
    return labels, np.searchsorted(labels, first), np.searchsorted(labels, second)


def match(labels: Iterable[Any], classes: Labels) -> list[Any]:
    """Each label as the class that it names, whatever a file has done to its type.

    "1", "1.0" and 1 name the same class, and so do "TRUE" and True, unless the classes tell them
    apart. A label that names none becomes a new one of the classes' type, or is refused if it
    can't be one.
    """
    known = classes.tolist()
    textual, numbers = isinstance(known[0], str), [as_number(label) for label in known]
    by_text = {unicodedata.normalize("NFC", str(label).strip()): label for label in known}
    by_number = dict(zip(numbers, known, strict=True))

    def matched(label: Any) -> Any:
        text, number = unicodedata.normalize("NFC", str(label).strip()), as_number(label)
        if textual:
            # CSV output puts an apostrophe before text that a spreadsheet would run.
            spellings = [text, text.removeprefix("'"), text.removesuffix(".0"), f"{text}.0"]
            spellings += [text.lower(), text.upper(), text.title()] * (text.lower() in TRUTHS)
            if found := [by_text[one] for one in spellings if one in by_text]:
                return found[0]
            if isinstance(label, str) or by_number.keys() - {None}:
                return text
        elif number in by_number:
            return by_number[number]
        elif number is not None and number == int(number) and not isinstance(known[0], bool):
            return type(known[0])(number)
        raise ValueError(
            f"the label {show(label)} can't be a class of the model, which has {listing(known)}. "
            "Does --label name the right column or field?"
        )

    return list(map(matched, labels))


def as_number(label: Any) -> Decimal | None:
    """The number that a label spells. It is exact, so it equals and hashes as that integer."""
    label = label.item() if isinstance(label, np.generic) else label
    try:
        number = Decimal(TRUTHS.get(label.lower(), label) if isinstance(label, str) else label)
    except (InvalidOperation, TypeError):
        return None
    return number if number.is_finite() and number.adjusted() < 19 else None


def show(label: Any) -> str:
    """A label as the user wrote it, for a message."""
    return repr(label.item() if isinstance(label, np.generic) else label)
