"""The options that only tables take. Each one that is given is a keyword of `TableSource`."""

from click import Choice, IntRange, Option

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

#: For the commands that read labels.
TABLE_LABELS = [
    Option(
        ["--group"],
        metavar="NAME|none",
        help="Rows that share its value are held out together.  "
        "[default: a column that names sources]",
    ),
    Option(["--weight"], metavar="NAME", help="How many times each row counts."),
]

#: For `predict` alone.
TABLE_PREDICTIONS = [
    Option(["--group"], metavar="NAME", help="Add one verdict for the rows that share its value."),
]
