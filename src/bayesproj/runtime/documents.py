"""Versioned JSON documents: written atomically, and read with every field checked."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bayesproj.runtime.arrays import Floats, Labels
from bayesproj.runtime.files import PathLike, atomic_output
from bayesproj.runtime.limits import check_class_count, check_file_size

Parsed = TypeVar("Parsed")

_LONGEST_PADDED = 256  # an array of text pads every label to the longest
_LABEL_TYPES: dict[str, type] = {"text": str, "integer": int, "boolean": bool, "float": float}


def write_document(path: PathLike, kind: str, version: int, fields: dict[str, Any]) -> None:
    """Write one field to a line. Floats are written in full, so they read back exactly."""
    fields = {"format": f"bayesproj {kind}", "version": version, **fields}
    lines = (f'"{name}": {_json(value)}' for name, value in fields.items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    check_file_size(path, len(text))
    with atomic_output(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _json(value: Any) -> str:
    return json.dumps(value, allow_nan=False, default=lambda array: array.tolist())


def read_document(
    path: PathLike, kind: str, version: int, parse: Callable[["Fields"], Parsed]
) -> Parsed:
    """Read a document of this kind and at most this version. Any fault names the file."""
    check_file_size(path, Path(path).stat().st_size)
    try:
        content = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is not a bayesproj {kind} file: it isn't JSON ({error})."
        ) from None
    if not isinstance(content, dict) or content.get("format") != f"bayesproj {kind}":
        raise ValueError(f'{path} is not a bayesproj {kind} file: its "format" does not say so.')
    if content.get("version") not in range(1, version + 1):
        raise ValueError(
            f"{path} has format version {content.get('version')!r}, and this bayesproj reads "
            f"up to {version}. Upgrade bayesproj."
        )
    try:
        return parse(Fields(content))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def typed_labels(labels: Labels) -> dict[str, Any]:
    """Labels with the name of their type, so that `1`, `"1"` and `true` stay apart."""
    values = [value.item() if isinstance(value, np.generic) else value for value in labels]
    for name, kind in _LABEL_TYPES.items():
        if labels.dtype.kind not in "mM" and all(type(value) is kind for value in values):
            return {"type": name, "values": values}
    raise ValueError(
        f"labels such as {labels[0]!r} can't be saved. Use text, whole numbers or booleans."
    )


def shortest(values: Floats) -> Floats:
    """Single-precision values as the fewest digits that `Fields.singles` reads back exactly."""
    return values.astype(np.float32).astype(str).astype(np.float64)


class Fields:
    """A JSON object whose fields are checked as they are read."""

    def __init__(self, content: dict[str, Any]) -> None:
        self.content = content

    def has(self, name: str) -> bool:
        return self.content.get(name) is not None

    def section(self, name: str) -> "Fields":
        if not isinstance(content := self.content.get(name), dict):
            raise ValueError(f'"{name}" must be an object.')
        return Fields(content)

    def sections(self, name: str) -> list["Fields"]:
        return list(map(Fields, self.items(name, dict)))

    def updated(self, **fields: Any) -> "Fields":
        """These fields with others added or replaced, as if those had been written and read."""
        return Fields(self.content | json.loads(_json(fields)))

    def kind(self, kinds: Mapping[str, Parsed]) -> Parsed:
        """The entry of `kinds` that the field "kind" names."""
        if (name := self.text("kind")) not in kinds:
            raise ValueError(f'"kind" must be one of {", ".join(kinds)}, not {name!r}.')
        return kinds[name]

    def scalar(self, name: str, kind: type) -> Any:
        """Text, a number or a truth value, as `kind` says."""
        if kind in (int, float):
            return kind(self.number(name))
        if type(value := self.content.get(name)) is not kind:
            raise ValueError(f'"{name}" must be of type {kind.__name__}.')
        return value

    def positions(self, name: str, count: int, least: int = 1) -> tuple[int, ...]:
        """At least `least` distinct places among `count`, such as the numbers of columns."""
        places = self.items(name, int)
        if not least <= len(places) == len({at for at in places if 0 <= at < count}):
            raise ValueError(f'"{name}" must hold distinct numbers from 0 to {count - 1}.')
        return places

    def text(self, name: str) -> str:
        return str(self.scalar(name, str))

    def number(self, name: str) -> float:
        return float(self.array(name, ()))

    def array(self, name: str, shape: tuple[int | None, ...]) -> Floats:
        """Finite numbers in the given shape, where None is any length."""
        # Left to choose a type, NumPy would give every entry the room of the longest text.
        values = np.array(self.content.get(name), dtype=object)
        if not (
            values.ndim == len(shape)
            and set(map(type, values.flat)) <= {int, float}
            and all(want in (None, have) for want, have in zip(shape, values.shape, strict=True))
            and np.isfinite(values := values.astype(np.float64)).all()
        ):
            lengths = ", ".join("any" if length is None else str(length) for length in shape)
            raise ValueError(f'"{name}" must hold finite numbers, in the shape ({lengths}).')
        return values

    def singles(self, name: str, shape: tuple[int | None, ...]) -> Floats:
        """As `array`, but rounded to single precision."""
        limit = np.finfo(np.float32).max
        return self.array(name, shape).clip(-limit, limit).astype(np.float32).astype(np.float64)

    def items(
        self, name: str, kind: type, length: int | None = None, nullable: bool = False
    ) -> tuple[Any, ...]:
        values = self.content.get(name)
        if not (
            isinstance(values, list)
            and length in (None, len(values))
            and all(type(value) is kind or (nullable and value is None) for value in values)
        ):
            count = "" if length is None else f"{length} "
            raise ValueError(f'"{name}" must be a list of {count}values of type {kind.__name__}.')
        return tuple(values)

    def labels(self) -> Labels:
        section = self.section("labels")
        kind = _LABEL_TYPES.get(str(section.content.get("type")))
        if kind is None:
            raise ValueError(f'the type of "labels" must be one of {", ".join(_LABEL_TYPES)}.')
        values = list(section.items("values", kind))
        if values != sorted(set(values)):
            raise ValueError('"labels" must be distinct and sorted.')
        check_class_count(len(values))
        if kind is str and max(map(len, values), default=0) > _LONGEST_PADDED:
            return np.array(values, dtype=object)
        labels = np.array(values)
        return labels if labels.tolist() == values else np.array(values, dtype=object)
