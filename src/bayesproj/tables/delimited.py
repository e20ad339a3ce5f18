"""CSV and TSV, gzipped or not, in chunks of whole rows. No cell's type is guessed."""

import gzip
import io
import re
from collections.abc import Collection, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayesproj.runtime.arrays import Indices
from bayesproj.runtime.wording import quote
from bayesproj.tables import layout
from bayesproj.tables.formats import is_gzipped
from bayesproj.tables.layout import MAX_LINE, is_number, single_spaced
from bayesproj.tables.table import BATCH_CELLS, CellBatch, Table, TableOptions, blaming, text_bytes

_LARGEST_CHUNK_BYTES = 2**25


class Delimited(Table):
    def __init__(self, path: Path, options: TableOptions, expected: Collection[str]) -> None:
        self._layout, lines = layout.find_layout(path, options, expected)
        super().__init__(path, options, layout.column_names(self._layout))
        self.separator: str = self._layout.separator
        self.header_assumed = self._layout.header.is_assumed(options)
        self._encoding = layout.checked_encoding(options.encoding)
        self._is_raw_utf8 = self._encoding == "utf-8-sig" and not lines[0].endswith("\r")
        self._is_raw_utf8 &= options.separator != "whitespace"
        above, row_size = "".join(lines[: self._layout.lines_above]), len(max(lines, key=len))
        data_size = min(BATCH_CELLS * row_size // len(self.names), _LARGEST_CHUNK_BYTES)
        self._chunk_size = len(above.encode()) + data_size
        # Arrow is fastest on blocks that fit the cache, if those hold a good many rows.
        self._block_size = len(above.encode()) + max(2**20, 128 * row_size)
        self._first: tuple[pa.Table, Indices, int] | None = None  # so as to parse it only once

    def read(self, columns: Sequence[str]) -> Generator[CellBatch]:
        return self.without_empty_rows(self._batches())

    def _batches(self) -> Iterator[CellBatch]:
        if not any(self._layout.rows):
            return
        next_row, above = self._layout.header.first_row + 1, self._layout.lines_above
        with blaming(self.path):
            for number, (chunk, done) in enumerate(self._chunks()):
                if number == 0:
                    self._first = self._first or self._text(chunk, next_row, above)
                    cells, numbers, next_row = self._first
                else:
                    cells, numbers, next_row = self._text(chunk, next_row, 0)
                yield CellBatch(cells, numbers, done)

    def _chunks(self) -> Iterator[tuple[bytes, float]]:
        """The file as UTF-8 in chunks, each with the share of the file that has been read."""
        size = self.path.stat().st_size
        with self.path.open("rb") as file:
            stream: Any = gzip.open(file) if is_gzipped(self.path) else file  # noqa: SIM115
            if not self._is_raw_utf8:
                stream = io.TextIOWrapper(stream, self._encoding, newline="")
            while chunk := self._utf8(stream.read(self._chunk_size) + stream.readline(MAX_LINE)):
                # After an odd number of quotes, a cell may go on in the next line.
                parts, quotes, room = [chunk], _count_quotes(chunk), MAX_LINE
                while quotes % 2 and room > 0 and (line := self._utf8(stream.readline(room))):
                    parts.append(line)
                    quotes, room = quotes + line.count(b'"'), room - len(line)
                yield b"".join(parts), file.tell() / size

    def _utf8(self, lines: bytes | str) -> bytes:
        if isinstance(lines, str) and self.options.separator == "whitespace":
            lines = "".join(map(single_spaced, io.StringIO(lines, newline="")))
        return lines.encode() if isinstance(lines, str) else lines

    def _text(self, chunk: bytes, first_row: int, skipped: int) -> tuple[pa.Table, Indices, int]:
        """The chunk as text, its rows' numbers and the next row's, after `skipped` lines."""
        if not chunk.isascii():
            chunk.decode()  # refuses another encoding, in much less time than Arrow would
        odd_rows: list[Any] = []

        def pass_over_if_blank(row: Any) -> str:
            odd_rows.append(row._replace(number=row.number - skipped - 1))
            return "error" if row.text.replace(self.separator, "").strip().strip("\x1a") else "skip"

        try:
            cells = pyarrow.csv.read_csv(
                pa.BufferReader(chunk),
                pyarrow.csv.ReadOptions(
                    use_threads=False,  # with threads, it can't tell which row is odd
                    block_size=self._block_size,
                    skip_rows=skipped,
                    column_names=self.names,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=pass_over_if_blank,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(self.names, pa.string()),
                    check_utf8=False,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid as error:
            for row in odd_rows[-1:] if "columns" in str(error) else ():
                raise self._odd_row(row, first_row + row.number) from None
            raise ValueError(
                f"{self.path}: a row after row {first_row - 1:,} runs on for megabytes. "
                'Is a quote (") left open?'
            ) from None
        n_rows = len(cells) + len(odd_rows)
        numbers = np.delete(np.arange(n_rows), [row.number for row in odd_rows]) + first_row
        for name in self.names if b'"' in chunk else ():
            self._check_quotes(name, cells[name], numbers)
        return cells, numbers, first_row + n_rows

    def _odd_row(self, row: Any, number: int) -> ValueError:
        remedy = "Mend or delete it, or pass --separator or --skip-rows."
        if self.separator in " \t" and re.search(r"[ \t]{2}", row.text):
            remedy = "If runs of spaces or tabs part the columns, pass --separator whitespace."
        return ValueError(
            f"{self.path}, row {number}: {quote(row.text)} has {row.actual_columns} of the "
            f"header's {row.expected_columns} cells, split at {self.separator!r}. {remedy}"
        )

    def _check_quotes(self, name: str, column: pa.ChunkedArray, numbers: Indices) -> None:
        """Refuse a cell that holds whole rows because a quote is left open."""
        text = b"".join(map(text_bytes, column.chunks))
        if b"\n" not in text and b"\r" not in text:
            return
        enough = pc.greater_equal(pc.count_substring(column, self.separator), len(self.names) - 1)
        for at in pc.indices_nonzero(enough).to_pylist():
            lines = column[at].as_py().splitlines()
            pieces = [piece for line in lines for piece in line.split(self.separator)]
            if len(lines) > 1 and 3 * sum(map(is_number, pieces)) >= len(pieces):
                raise ValueError(
                    f'{self.path}, row {numbers[at]}: a quote (") in column {quote(name)} '
                    "is left open and takes in the rows below. Close or remove it."
                )


def _count_quotes(text: bytes) -> int:
    """`bytes.count` is several times slower."""
    return int(b'"' in text and np.count_nonzero(np.frombuffer(text, np.uint8) == ord('"')))
