"""CSV and TSV, gzipped or not. Arrow parses them, and no cell's type is guessed."""

import codecs
import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Collection, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayesproj.runtime.quoting import quote
from bayesproj.tables.cells import text_bytes
from bayesproj.tables.formats import is_gzipped
from bayesproj.tables.header import SEARCHED_ROWS, Header, find_header, is_number
from bayesproj.tables.table import (
    BATCH_CELLS,
    CellBatch,
    Dialect,
    Table,
    blaming,
    check_encoding,
    wrong_encoding,
)

MAX_LINE = 2**23
_SEPARATORS = "\t;|, "  # of those that fit equally well, the first is least likely by chance
_SEARCHED_LETTERS = 2**20
_BLOCK_BYTES = 2**20  # Arrow reads some 32 blocks ahead
_LARGEST_BLOCK_BYTES = 2**23
_ROWS_PER_BLOCK = 128
_BATCH_BYTES = 2**25


class _Layout(NamedTuple):
    separator: str
    header: Header
    rows: list[list[str]]
    lines_above: int  # the first row of data; a quoted title or name may span several lines

    @property
    def merit(self) -> tuple[int, bool, int]:
        width = len(self.header.names)
        agreeing = sum(0 <= len(row) - width <= (not row[-1]) for row in self.rows if row)
        return self.header.hits, width > 1 and self.separator != " ", agreeing * (width > 1)


class Delimited(Table):
    def __init__(self, path: Path, dialect: Dialect, expected: Collection[str]) -> None:
        self.encoding = _checked_encoding(dialect.encoding)
        lines = _first_lines(path, self.encoding, dialect.skip_rows or 0)
        separators = _checked_separator(dialect.separator) or _SEPARATORS
        if dialect.separator == "whitespace":
            lines = list(map(_single_spaced, lines))
        layouts = [found for one in separators if (found := _layout(lines, one, expected, dialect))]
        if not layouts:
            raise ValueError(f"{path} is empty, or holds no table where one is expected.")
        self._layout = layout = max(layouts, key=lambda layout: layout.merit)
        self.separator = layout.separator
        self.header_assumed = dialect.assumes_header(layout.header.hits > 0)
        longest = max(map(len, lines))
        self._block_bytes = max(
            _BLOCK_BYTES, min(_ROWS_PER_BLOCK * longest, _LARGEST_BLOCK_BYTES), 4 * longest
        )
        self._block_bytes += sum(len(line.encode()) for line in lines[: layout.lines_above])
        super().__init__(path, dialect, _fitted_names(layout))

    def read(
        self, columns: Sequence[str], numeric: Collection[str] = (), typed: bool = False
    ) -> Generator[CellBatch]:
        return self.without_empty_rows(self._parse(set(numeric), typed))

    def _parse(self, numeric: set[str], typed: bool, done: int = 0) -> Iterator[CellBatch]:
        """The rows after the first `done`."""
        if not any(self._layout.rows):
            return
        odd = _OddRows(self._layout)
        size, count = self.path.stat().st_size, 0
        with blaming(self.path), pa.OSFile(bytes(self.path)) as file:
            try:
                for cells in _gathered(self._reader(file, odd, numeric if typed else set())):
                    new = cells[max(done - count, 0) :]
                    count += len(cells)
                    numbers = odd.numbers(count - len(new), len(new))
                    batch = CellBatch(new, numbers, file.tell() / size)
                    for name in self.names:
                        if name not in numeric:
                            self._check_text(batch, name)
                    yield batch
                return
            except pa.ArrowInvalid:
                if odd.complaint:
                    raise ValueError(f"{self.path}, {odd.complaint}") from None
                if not typed:  # then all else that can fail is finding a row's end in a block
                    raise ValueError(
                        f"{self.path}: a row after row {count + 1:,} runs on for megabytes. "
                        'Is a quote (") left open?'
                    ) from None
        # Some row is odd, or some cell no plain number. As text it can be understood, or named.
        yield from self._parse(numeric, False, count)

    def _reader(self, file: pa.NativeFile, odd: "_OddRows", numbers: set[str]) -> Any:
        stream, encoding = file, self.encoding
        if is_gzipped(self.path):
            stream = pa.CompressedInputStream(file, "gzip")
        if self.dialect.separator == "whitespace":
            stream, encoding = _SingleSpaced(stream, encoding), "utf-8"
        return pyarrow.csv.open_csv(
            stream,
            pyarrow.csv.ReadOptions(
                use_threads=bool(numbers),  # it then can't tell which row is odd
                block_size=self._block_bytes,
                skip_rows=self._layout.lines_above,
                column_names=self.names,
                encoding=encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=None if numbers else odd.judge,
            ),
            pyarrow.csv.ConvertOptions(
                column_types={
                    name: pa.float64() if name in numbers else pa.string() for name in self.names
                },
                check_utf8=False,  # a third of the time, and needless for numbers
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    def _check_text(self, batch: CellBatch, name: str) -> None:
        """Refuse another encoding, and a cell that holds whole rows because a quote is open."""
        column = batch.cells[name]
        text = b"".join(map(text_bytes, column.chunks))
        if not text.isascii():
            check_encoding(column, self.path)
        if b"\n" not in text and b"\r" not in text:
            return
        enough = pc.greater_equal(pc.count_substring(column, self.separator), len(self.names) - 1)
        for at in pc.indices_nonzero(enough).to_pylist():
            lines = column[at].as_py().splitlines()
            pieces = [piece for line in lines for piece in line.split(self.separator)]
            if len(lines) > 1 and 3 * sum(map(is_number, pieces)) >= len(pieces):
                raise ValueError(
                    f'{self.path}, row {batch.numbers[at]}: a quote (") in column {quote(name)} '
                    "is left open and takes in the rows below. Close or remove it."
                )


class _OddRows:
    """Judges rows with the wrong number of cells: blank ones are passed over, others are fatal."""

    def __init__(self, layout: _Layout) -> None:
        self.layout = layout
        self.rows_before_blanks: list[int] = []
        self.complaint = ""

    def judge(self, row: Any) -> str:
        place = row.number - self.layout.lines_above - 1
        if not row.text.replace(self.layout.separator, "").strip().strip("\x1a"):
            self.rows_before_blanks.append(place - len(self.rows_before_blanks))
            return "skip"
        aligned = self.layout.separator in " \t" and re.search(r"[ \t]{2}", row.text)
        remedy = (
            "If runs of spaces or tabs part the columns, pass --separator whitespace."
            if aligned
            else "Mend or delete it, or pass --separator or --skip-rows."
        )
        self.complaint = (
            f"row {self.layout.header.first_row + place + 1}: {quote(row.text)} has "
            f"{row.actual_columns} of the header's {row.expected_columns} cells, split at "
            f"{self.layout.separator!r}. {remedy}"
        )
        return "error"

    def numbers(self, start: int, count: int) -> Any:
        places = np.arange(start, start + count)
        blanks = np.searchsorted(self.rows_before_blanks, places, side="right")
        return places + blanks + self.layout.header.first_row + 1


class _SingleSpaced(io.RawIOBase):
    """A stream of text as UTF-8, with one space in place of each run of blanks."""

    def __init__(self, stream: pa.NativeFile, encoding: str) -> None:
        self._text, self._ready = io.TextIOWrapper(stream, encoding), b""

    def readable(self) -> bool:
        return True

    def read(self, size: int = _BLOCK_BYTES) -> bytes:
        while len(self._ready) < size and (lines := self._text.readlines(size)):
            self._ready += "".join(map(_single_spaced, lines)).encode()
        block, self._ready = self._ready[:size], self._ready[size:]
        return block


def _single_spaced(line: str) -> str:
    """The cells of a line with one space between them. Blanks within quotes are kept."""
    cells = re.findall(r'"[^"]*"\S*|\S+', line) if '"' in line else line.split()
    return " ".join(cells) + "\n"


def _gathered(blocks: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Arrow's small blocks, which suit the cache, as batches large enough to be worth a merge."""
    held: list[pa.RecordBatch] = []
    n_cells = n_bytes = 0
    for block in blocks:
        held.append(block)
        n_cells += block.num_rows * block.num_columns
        n_bytes += block.get_total_buffer_size()
        if n_cells >= BATCH_CELLS or n_bytes >= _BATCH_BYTES:
            yield pa.Table.from_batches(held)
            held, n_cells, n_bytes = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)


def _first_lines(path: Path, encoding: str, skipped: int) -> list[str]:
    lines: list[str] = []
    letters = 0
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    opener: Any = gzip.open if is_gzipped(path) else open
    with blaming(path), opener(path, "rt", encoding=codec, newline="") as file:
        while line := file.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise ValueError(f"{path} has a line longer than {MAX_LINE:,} characters.")
            lines.append(line)
            letters += len(line)
            enough = SEARCHED_ROWS if letters < _SEARCHED_LETTERS else 8
            if len(lines) >= skipped + enough:
                break
    if lines and "\0" in lines[0].rstrip("\0\r\n"):
        raise wrong_encoding(path)
    return lines


def _layout(
    lines: list[str], separator: str, expected: Collection[str], dialect: Dialect
) -> _Layout | None:
    reader = csv.reader(lines, delimiter=separator)
    rows, ends = [], [0]
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:  # a cell too long to be one: the rows so far must do
        rows.append(["..."])
        ends.append(len(lines))
    header = find_header(rows, expected, dialect)
    return header and _Layout(separator, header, rows[header.first_row :], ends[header.first_row])


def _fitted_names(layout: _Layout) -> list[str]:
    """The header, where it has a cell more or less than the data for a known reason."""
    names, rows = layout.header.names, [row for row in layout.rows if len(row) > 1]
    for width, _ in Counter(map(len, rows)).most_common(1):
        spare = names[width:] + [cell for row in rows for cell in row[len(names) :]]
        if not "".join(spare).strip():  # a separator ends the header alone, or the data alone
            return (names + [""] * width)[:width]
        if names[0] == "#" and width == len(names) - 1:  # as NumPy writes it
            return names[1:]
        # R gives its row names no header. Between commas, the extra cell may be a split decimal.
        row_names = {row[0] for row in rows if row[0].isdigit() or not is_number(row[0])}
        if width == len(names) + 1 and layout.separator != "," and len(row_names) == len(rows) > 2:
            return ["", *names]
    return names


def _checked_separator(text: str | None) -> str | None:
    separator = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}.get(text or "", text)
    if separator is not None and not (
        len(separator) == 1 and separator.isascii() and not separator.isalnum()
    ):
        raise ValueError(
            f"--separator must be one ASCII sign, tab, space or whitespace, not {quote(text)}."
        )
    return separator


def _checked_encoding(name: str | None) -> str:
    try:
        "a".encode(name or "utf-8")
    except LookupError:
        raise ValueError(f"--encoding {quote(name)} is unknown. Try cp1252 or utf-16.") from None
    return codecs.lookup(name or "utf-8").name.removesuffix("-sig")
