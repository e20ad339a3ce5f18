"""The parameters that commands share. Nothing heavy is imported, so that --help is quick."""

from collections import Counter
from pathlib import Path

import click
from click import Argument, Choice, IntRange, Option

from bayesproj.cli.scene_options import MAP_FITTING, MAP_PREDICTIONS, SCENE_LABELS, SCENE_READING
from bayesproj.cli.types import nodata_codes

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
