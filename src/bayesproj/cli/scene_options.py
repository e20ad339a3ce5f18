"""The options that only scenes take. Nothing heavy is imported here, so that --help is quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import click

from bayesproj.cli.declare import option


def _number_or_none(text: str) -> float | Literal["none"]:
    try:
        return "none" if text.lower() == "none" else float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is neither a number nor none.") from None


@dataclass(frozen=True)
class SceneReading:
    """Reading scenes"""

    bands: str | None = option(
        "--bands", metavar="LIST", help="Numbers, names or ranges, such as 1-5,B8A or 400-900nm."
    )
    nodata: float | Literal["none"] | None = option(
        "--nodata",
        type=_number_or_none,
        metavar="X|none",
        help="The value of a missing pixel, in place of what the files declare.",
    )
    any_units: bool = option(
        "--any-units", is_flag=True, help="Apply a model however far the values are from training."
    )


@dataclass(frozen=True)
class SceneLabels:
    """Labels of scenes"""

    training: Path | None = option(
        "--training", type=Path, metavar="FILE", help="Polygons, points or a label raster."
    )
    layer: str | None = option("--layer", metavar="NAME", help="Its layer, if it has several.")
    all_touched: bool = option(
        "--all-touched",
        is_flag=True,
        help="A polygon takes every pixel it touches, not just those whose centres it holds.",
    )
    unlabelled: float | Literal["none"] | None = option(
        "--unlabelled",
        type=_number_or_none,
        metavar="X|none",
        help="The value of a label raster that is no class.  [default: its nodata, or 0]",
    )


@dataclass(frozen=True)
class MapOptions:
    """Maps"""

    reject: float | None = option(
        "--reject",
        type=float,
        metavar="LEVEL",
        help="A chi-square level: 0.01 rejects pixels outside every class's 99% ellipsoid.",
    )
