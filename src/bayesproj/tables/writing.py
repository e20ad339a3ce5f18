"""Tables out: CSV that is safe to open in a spreadsheet, and exact Parquet."""

import gzip
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayesproj.runtime.files import atomic_output
from bayesproj.runtime.wording import quote
from bayesproj.tables import formats
from bayesproj.tables.table import UNNAMED, is_text

_FORMULA = r"^(\s*[=@]|\s*[-+]\s*\S|[\t\r])"
_SIGNED_NUMBER = r"^\s*[-+][\d.,]+([eE][-+]?\d+)?\s*$"


def check_format(path: Path) -> None:
    suffix = formats.suffix(path)
    if suffix not in formats.TEXT and (suffix not in formats.PARQUET or formats.is_gzipped(path)):
        raise ValueError(f"can't write a table as {path}. End its name in .csv, .tsv or .parquet.")


def write_table(
    path: Path, parts: Iterable[pa.Table], numeric: Collection[str], inputs: Iterable[Path]
) -> None:
    """Write all parts or nothing. Columns named in `numeric` are known to hold no formula."""
    with atomic_output(path, inputs) as scratch, ExitStack() as stack:
        file: Any = stack.enter_context(scratch.open("wb"))
        if formats.suffix(path) in formats.PARQUET:
            _write_parquet(file, parts)
            return
        if formats.is_gzipped(path):
            # Higher levels of compression take several times as long to save a tenth.
            file = stack.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0))
        separator = "\t" if formats.suffix(path) in (".tsv", ".tab") else ","
        for number, part in enumerate(parts):
            if number == 0:
                names = part.column_names
                header = [["" if name.startswith(UNNAMED) else name] for name in names]
                file.write(_lines(pa.table(header, names=names), separator, ()))
            file.write(_lines(part, separator, numeric))


def _write_parquet(file: Any, parts: Iterable[pa.Table]) -> None:
    from pyarrow.parquet import ParquetWriter

    with ExitStack() as stack:
        writer = None
        for part in parts:
            if writer is None:
                texts = [field.name for field in part.schema if is_text(field.type)]
                writer = stack.enter_context(ParquetWriter(file, part.schema, use_dictionary=texts))
            if not part.schema.equals(writer.schema):
                name = next(one.name for one in part.schema if one not in writer.schema)
                raise ValueError(
                    f"the inputs hold different types in column {quote(name)}. "
                    "Write CSV, or take them one at a time."
                )
            writer.write_table(part)


def _lines(part: pa.Table, separator: str, numeric: Collection[str]) -> pa.Buffer:
    columns = [
        column if name in numeric else _writable(column, name)
        for name, column in zip(part.column_names, part.itercolumns(), strict=True)
    ]
    part = pa.table(columns, names=part.column_names)

    def render(quoting: str) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=separator, quoting_style=quoting
        )
        pyarrow.csv.write_csv(part, sink, options)
        return sink.getvalue()

    # Arrow quotes all text or none, and refuses none where some cell needs it.
    try:
        return render("none")
    except pa.ArrowInvalid:
        return render("needed")


def _writable(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    if pa.types.is_primitive(column.type):
        return column
    try:
        return _defused(column.cast(pa.string()))
    except pa.ArrowException:
        raise ValueError(
            f"CSV can't hold the column {quote(name)}, of {column.type}. Write .parquet instead."
        ) from None


def _defused(texts: Any) -> Any:
    """An apostrophe before any text that a spreadsheet would run."""
    risky = pc.match_substring_regex(texts, _FORMULA)
    if not pc.any(risky).as_py():
        return texts
    risky = pc.and_not(risky, pc.match_substring_regex(texts, _SIGNED_NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)
