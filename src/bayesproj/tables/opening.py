"""From a path to the reader of its format."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from bayesproj.tables import formats
from bayesproj.tables.table import Dialect, Table
from bayesproj.tables.transposed import Transposed


def open_tables(paths: Sequence[Path], dialect: Dialect, expected: Collection[str]) -> list[Table]:
    """The tables, whose headers are known by the `expected` names where a title is above them."""
    for path in paths:
        path.stat()  # says that the file is missing, if it is
        if not path.is_file():
            raise ValueError(f"{path} is not a regular file. Name the tables themselves.")
    for at, path in enumerate(paths):
        if any(path.samefile(earlier) for earlier in paths[:at]):
            raise ValueError(f"{path} is given twice, so its rows would count twice.")
    if dialect.sheet and not any(formats.suffix(path) in formats.WORKBOOK for path in paths):
        raise ValueError(f"--sheet is for workbooks, and {paths[0]} is not one.")
    if dialect.transpose:
        return [Transposed(_open(path, replace(dialect, no_header=True), ())) for path in paths]
    return [_open(path, dialect, expected) for path in paths]


def _open(path: Path, dialect: Dialect, expected: Collection[str]) -> Table:
    suffix = formats.suffix(path)
    if suffix in formats.TEXT:
        from bayesproj.tables.delimited import Delimited

        return Delimited(path, dialect, expected)
    if suffix in formats.PARQUET and not formats.is_gzipped(path):
        from bayesproj.tables.parquet import Parquet

        return Parquet(path, dialect)
    if suffix in formats.WORKBOOK and not formats.is_gzipped(path):
        from bayesproj.tables.workbook import Workbook

        return Workbook(path, dialect, expected)
    raise ValueError(f"can't read {path} as a table. Save it as CSV, TSV, Parquet or xlsx.")
