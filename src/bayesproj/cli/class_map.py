"""The class map that `assess` and `sample` read."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from click import Argument

from bayesproj.cli.options import NODATA
from bayesproj.cli.scene_options import MASKING

if TYPE_CHECKING:
    from bayesproj.scenes import Scene

CLASS_MAP = [Argument(["path"], metavar="MAP"), NODATA, *MASKING]


def open_class_map(path: str, **options: Any) -> Scene:
    from bayesproj.scenes import open_scene

    given = {name: value for name, value in options.items() if value not in (None, ())}
    return open_scene(path, **given)
