"""The groups of options that commands share. Nothing heavy is imported, so --help is quick."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import click

from bayesproj.cli.declare import argument, option
from bayesproj.cli.scene_options import MapOptions, SceneLabels, SceneReading


def auto_or(kind: type[int] | type[float]) -> dict[str, Any]:
    """The details of an option that takes a number, or "auto"."""

    def convert(text: Any) -> Any:
        try:
            return text if text == "auto" else kind(text)
        except ValueError:
            noun = "a whole number" if kind is int else "a number"
            raise click.BadParameter(f"{text!r} is neither {noun} nor auto.") from None

    return {"type": convert, "metavar": "N|auto" if kind is int else "X|auto"}


@dataclass(frozen=True)
class TableReading:
    """Reading tables"""

    separator: str | None = option(
        "--separator", metavar="CHAR", help="Between cells, or 'tab'. Found from the header."
    )
    decimal: str | None = option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, where it is unclear."
    )
    skip_rows: int | None = option(
        "--skip-rows", type=click.IntRange(0), metavar="N", help="Lines above the header."
    )
    no_header: bool = option(
        "--no-header", is_flag=True, help="Name the columns column1, column2, ..."
    )
    encoding: str | None = option(
        "--encoding", metavar="NAME", help="Such as cp1252 or utf-16.  [default: utf-8]"
    )
    sheet: str | None = option("--sheet", metavar="NAME", help="The sheet of a workbook.")
    columns: tuple[str, ...] = option(
        "--columns",
        multiple=True,
        metavar="LIST",
        help="The only features: names, patterns (band*) or ranges (b1:b9), with commas between.",
    )
    exclude: tuple[str, ...] = option(
        "--exclude", multiple=True, metavar="LIST", help="Columns that are not features."
    )


@dataclass(frozen=True)
class TableRoles:
    """Labels"""

    group: str | None = option(
        "--group", metavar="NAME", help="Rows that share its value are held out together."
    )
    weight: str | None = option("--weight", metavar="NAME", help="How many times each row counts.")


@dataclass(frozen=True)
class Input:
    """Input"""

    paths: tuple[Path, ...] = argument(nargs=-1, type=Path, metavar="INPUT...")
    table: TableReading = field(default_factory=TableReading)
    scene: SceneReading = field(default_factory=SceneReading)


@dataclass(frozen=True)
class Labelling:
    """Labels"""

    label: str | None = option(
        "--label", metavar="NAME", help="The column, or the field of --training, with the classes."
    )
    table: TableRoles = field(default_factory=TableRoles)
    scene: SceneLabels = field(default_factory=SceneLabels)


@dataclass(frozen=True)
class ModelFile:
    """Model"""

    path: Path = argument(type=Path, metavar="MODEL")


@dataclass(frozen=True)
class Priors:
    """Model"""

    text: str | None = option(
        "--priors",
        metavar="SPEC",
        help="How common each class is: equal, proportional, or a list such as oak=0.7,ash=0.3.",
    )


@dataclass(frozen=True)
class Seed:
    """Validation"""

    value: int = option(
        "--seed", default=0, type=click.IntRange(0), metavar="N", help="Fixes samples and folds."
    )


@dataclass(frozen=True)
class Printing:
    """Output"""

    json: bool = option("--json", is_flag=True, help="Print one JSON object in place of text.")


@dataclass(frozen=True)
class Reporting:
    """Output"""

    report: Path | None = option(
        "--report", type=Path, metavar="FILE", help="Write a self-contained HTML report."
    )
    printing: Printing = field(default_factory=Printing)


@dataclass(frozen=True)
class Testing:
    """Validation"""

    paths: tuple[Path, ...] = option(
        "--test",
        multiple=True,
        type=Path,
        metavar="FILE",
        help="Independent labels to score on, in place of cross-validation.",
    )


@dataclass(frozen=True)
class Training:
    """Output"""

    output: Path | None = option(
        "-o", "--output", type=Path, metavar="FILE", help="Save the model."
    )
    reporting: Reporting = field(default_factory=Reporting)
    priors: Priors = field(default_factory=Priors)
    test: Testing = field(default_factory=Testing)
    seed: Seed = field(default_factory=Seed)


@dataclass(frozen=True)
class Shrinking:
    """Model"""

    pooling: float | Literal["auto"] = option(
        "--pooling",
        default="auto",
        help="Rows' worth of the pooled covariance that each class borrows.",
        **auto_or(float),
    )
    ridge: float | Literal["auto"] = option(
        "--ridge",
        default="auto",
        help="Added to each variance, relative to their mean.",
        **auto_or(float),
    )


@dataclass(frozen=True)
class Destination:
    """Output"""

    path: Path = option(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="FILE",
        help="A table (.csv, .tsv, .csv.gz, .parquet) or, for a scene, a GeoTIFF.",
    )
    printing: Printing = field(default_factory=Printing)


@dataclass(frozen=True)
class Extras:
    """Output"""

    probabilities: bool = option(
        "--probabilities", is_flag=True, help="Add the probability of each class."
    )
    confidence: bool = option(
        "--confidence", is_flag=True, help="Add the probability of the predicted class."
    )
    map: MapOptions = field(default_factory=MapOptions)
