"""Outputs that appear whole or not at all, and never in place of an input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output that can't be a file, or that is one of the inputs under any name."""
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"can't write {path}: the folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise PermissionError(f"can't write {path}: the folder {path.parent} is read-only.")
    if not path.exists():
        return
    if not path.is_file():
        raise ValueError(f"can't write {path}: it is not a regular file. Give a file name.")
    if any(Path(source).exists() and path.samefile(source) for source in inputs):
        raise ValueError(f"the output {path} is also an input. Choose another name.")


@contextmanager
def atomic_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a scratch path to write to, which replaces `path` only if the block succeeds."""
    check_output(path, inputs)
    path = Path(path).resolve()
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name[-100:]}")
    try:
        yield scratch
        if path.exists():
            scratch.chmod(path.stat().st_mode)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
