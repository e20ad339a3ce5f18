"""The parameters that commands share. Nothing heavy is imported, so that --help is quick."""

from collections import Counter
from pathlib import Path
from typing import Any

import click
from click import Argument, Choice, FloatRange, IntRange, Option


class NumberOr(click.ParamType):  # type: ignore[type-arg]
    """A number, or one of a few words such as "auto"."""

    name = "number"

    def __init__(self, number: click.IntRange | click.FloatRange, *words: str) -> None:
        self._number, self._words = number, words

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "|".join(["N" if isinstance(self._number, click.IntRange) else "X", *self._words])

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if str(value).lower() in self._words:
            return str(value).lower()
        whole = isinstance(self._number, click.IntRange)
        try:
            (int if whole else float)(value)
        except ValueError:
            noun = "a whole number" if whole else "a number"
            self.fail(f"{value!r} is neither {noun} nor {' nor '.join(self._words)}.", param, ctx)
        return self._number.convert(value, param, ctx)


def nodata_codes(
    ctx: click.Context, param: click.Parameter, lists: tuple[str, ...]
) -> tuple[str, ...]:
    """The items of every --nodata list. The word "none" must stand alone."""
    codes = tuple(filter(None, (item.strip() for text in lists for item in text.split(","))))
    if "none" in codes and len(codes) > 1:
        raise click.BadParameter("none says that there is no code, so it can't be one of several.")
    return codes


#: Each is also a keyword of `open_scene`.
MASKING = [
    Option(
        ["--mask"],
        multiple=True,
        metavar="FILE|BAND|none",
        help="A raster on any grid (FILE:8 for one of its bands), a band of the scene, or "
        "polygons, to leave pixels out by. It may be repeated, as for each date. "
        "none ignores the quality layers.",
    ),
    Option(
        ["--mask-values"],
        metavar="LIST",
        help="The values of the mask that leave a pixel out, such as 3,8-10.  [default: all but 0]",
    ),
    Option(["--region"], metavar="SHAPES", help="Polygons, outside which nothing is read."),
]

SCENE_READING = [
    Option(
        ["--bands"], metavar="LIST", help="Numbers, names or ranges, such as 1-5,B8A or 400-900nm."
    ),
    *MASKING,
    Option(
        ["--gaps"],
        is_flag=True,
        help="Use a pixel with the bands that it has, as a cloudy time series needs.",
    ),
    Option(
        ["--every"],
        metavar="16d|month",
        help="Make a series into cloud-free composites of that many days, or of a month.",
    ),
    Option(["--scale"], type=float, metavar="X", help="A value is stored × scale + offset."),
    Option(["--offset"], type=float, metavar="X", help="Both replace what the files declare."),
]

#: For the commands that read labels.
SCENE_LABELS = [
    Option(
        ["--training"],
        multiple=True,
        metavar="FILE",
        help="Polygons, points or a label raster. Several add up.",
    ),
    Option(["--layer"], metavar="NAME", help="Its layer, if it has several."),
    Option(
        ["--all-touched"],
        is_flag=True,
        help="A polygon takes every pixel it touches, not just those whose centres it holds.",
    ),
    Option(
        ["--unlabelled"],
        type=NumberOr(FloatRange(), "none"),
        help="The value of a label raster that is no class.  [default: its nodata, or 0]",
    ),
]


def _context(default: str) -> Option:
    return Option(
        ["--context"],
        type=NumberOr(IntRange(1), "auto", "none"),
        metavar="auto|none|RADIUS",
        help=f"How many pixels away neighbours count toward a class.  [default: {default}]",
    )


_COLOURS = Option(["--colours"], metavar="LIST", help="Such as water=blue,crop=#f2cf4a.")
MAP_FITTING = [_context("chosen on held-out polygons"), _COLOURS]
MAP_PREDICTIONS = [_context("the model's"), _COLOURS]


MODEL = Argument(["model_file"], type=Path, metavar="MODEL")
#: Text, since a `Path` would drop the second slash of GDAL's /vsizip//folder/scenes.zip.
INPUTS = Argument(["paths"], nargs=-1, required=True, metavar="INPUT...")
LABEL = Option(
    ["--label"], metavar="NAME", help="The column, or the field of --training, with the classes."
)
NODATA = Option(
    ["--nodata"],
    multiple=True,
    callback=nodata_codes,
    metavar="LIST|none",
    help="The codes for a missing value, such as -9999,n.r., in place of those declared or found.",
)
ANY_UNITS = Option(
    ["--any-units"], is_flag=True, help="Apply the model however unlike the training data this is."
)
DECISIONS = [
    Option(
        ["--priors"],
        metavar="SPEC",
        help="How common each class is: balanced, proportional, or a list such as oak=0.7,ash=0.3.",
    ),
    Option(
        ["--costs"],
        metavar="SPEC",
        help="What mistakes cost, if not 1: a list of TRUE:GIVEN=COST such as bad:good=5, or a "
        "CSV file with a row for each true class.",
    ),
]
SEED = Option(["--seed"], default=0, type=IntRange(0), metavar="N", help="Fixes samples and folds.")
JSON = Option(["--json", "as_json"], is_flag=True, help="Print one JSON object in place of text.")
REPORT = Option(["--report"], type=Path, metavar="FILE", help="Write a self-contained HTML report.")
POSITIVE = Option(
    ["--positive"],
    metavar="LABEL",
    help="Of two classes, the one whose recall is the sensitivity.  [default: the rarer]",
)
DESTINATION = Option(
    ["-o", "--output"],
    required=True,
    type=Path,
    metavar="FILE",
    help="A table (.csv, .tsv, .csv.gz, .parquet) or, for a scene, a GeoTIFF.",
)

# Only tables take these. Each one that is given is a keyword of `TableSource`.
TABLE_READING = [
    Option(
        ["--separator"],
        metavar="CHAR",
        help="The sign between cells, or 'tab', or 'whitespace' for runs of blanks.  "
        "[default: found from the header]",
    ),
    Option(["--decimal"], type=Choice([".", ","]), help="The decimal mark, where it is unclear."),
    Option(["--skip-rows"], type=IntRange(0), metavar="N", help="Lines above the header."),
    Option(["--no-header"], is_flag=True, help="Name the columns column1, column2, ..."),
    Option(["--encoding"], metavar="NAME", help="Such as cp1252 or utf-16.  [default: utf-8]"),
    Option(["--sheet"], metavar="NAME", help="The sheet of a workbook."),
    Option(["--transpose"], is_flag=True, help="Each sample is a column, not a row."),
    Option(
        ["--columns"],
        multiple=True,
        metavar="LIST",
        help="The only features: names, patterns (band*) or ranges (b1:b9, 400-700nm).",
    ),
    Option(["--exclude"], multiple=True, metavar="LIST", help="Columns that are not features."),
]
TABLE_LABELS = [
    Option(
        ["--group"],
        metavar="NAME|none",
        help="Rows that share its value are held out together.  "
        "[default: a column that names sources]",
    ),
    Option(["--weight"], metavar="NAME", help="How many times each row counts."),
]
TABLE_PREDICTIONS = [
    Option(["--group"], metavar="NAME", help="Add one verdict for the rows that share its value."),
]

READING = [INPUTS, NODATA, *TABLE_READING, *SCENE_READING]
LABELLED = [LABEL, *TABLE_LABELS, *SCENE_LABELS, *READING]
TRAINING = [
    Option(
        ["--preprocess"],
        metavar="SPEC",
        help="For spectra and counts: auto, none, or a list from snv, smooth, derivative1, "
        "derivative2, sum, sqrt, log and clr, such as snv,derivative1:11.  "
        "[default: auto for the classifier, otherwise none]",
    ),
    *DECISIONS,
    POSITIVE,
    Option(
        ["--test"],
        multiple=True,
        metavar="FILE",
        help="Independent labels to score on, in place of cross-validation.",
    ),
    SEED,
    Option(["-o", "--output"], type=Path, metavar="FILE", help="Save the model."),
    REPORT,
    JSON,
    *MAP_FITTING,
]

ONLY_FOR = {
    "tables": [*TABLE_LABELS, *TABLE_PREDICTIONS, *TABLE_READING],
    "scenes": [*SCENE_LABELS, *SCENE_READING, *MAP_FITTING, *MAP_PREDICTIONS],
}


class Command(click.Command):
    """The class of every command.

    It refuses a repeated option unless the values add up, where Click would keep only the last.
    Its help lists apart the options that only tables, or only scenes, take.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple:
                ctx.fail(f"{option.opts[-1]} is given {count} times. Give it once.")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for option in self.get_params(ctx):
            if isinstance(option, Option) and (record := option.get_help_record(ctx)):
                kinds = (f"For {kind}" for kind, own in ONLY_FOR.items() if option in own)
                sections.setdefault(next(kinds, "Options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)
