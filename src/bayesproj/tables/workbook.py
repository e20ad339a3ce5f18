"""A sheet of an xlsx workbook. The format can't be streamed, so the sheet is held whole."""

import re
import zipfile
from collections.abc import Collection, Generator, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bayesproj.runtime.wording import listing, quote
from bayesproj.tables.layout import SEARCHED_ROWS, find_header
from bayesproj.tables.opening import MAX_CELLS_HELD
from bayesproj.tables.table import BATCH_CELLS, CellBatch, Table, TableOptions, blaming

MAX_UNPACKED_BYTES = 2 * 2**30
_EXTENT = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


class Workbook(Table):
    def __init__(self, path: Path, options: TableOptions, expected: Collection[str]) -> None:
        with blaming(path, CalamineError, zipfile.BadZipFile):
            _check_size(path)
            with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
                sheets = {
                    name: book.get_sheet_by_name(name, load_merged_cells=False)
                    for name in _sheets(book, options)
                }
        headers = {}
        for name, sheet in sheets.items():
            rows = sheet.to_python(False, (options.skip_rows or 0) + SEARCHED_ROWS)
            texts = [[_text(cell, ".") or "" for cell in row] for row in rows]
            if header := find_header(texts, expected, options):
                headers[name] = header
        if not headers:
            raise ValueError(f"{path} is empty, or holds no table where one is expected.")
        most = max(header.hits for header in headers.values())
        name, *rivals = [name for name, header in headers.items() if header.hits == most]
        if rivals:
            raise ValueError(
                f"{path} has several sheets: {listing([name, *rivals])}. Choose one with --sheet."
            )
        self._sheet, self._first_row = sheets[name], headers[name].first_row
        self.header_assumed = headers[name].is_assumed(options)
        super().__init__(path, options, headers[name].names[(self._sheet.start or (0, 0))[1] :])

    def read(self, columns: Sequence[str]) -> Generator[CellBatch]:
        return self.without_empty_rows(self._convert())

    def _convert(self) -> Iterator[CellBatch]:
        rows = islice(self._sheet.iter_rows(), self._first_row, None)
        start, decimal = self._first_row, self.options.decimal or "."
        while block := list(islice(rows, max(64, BATCH_CELLS // len(self.names)))):
            columns = [
                pa.array([_text(cell, decimal) for cell in column], pa.string())
                for column in list(zip(*block, strict=True))[-len(self.names) :]
            ]
            numbers = np.arange(start, start + len(block)) + 1
            start += len(block)
            done = start / ((self._sheet.end or (0, 0))[0] + 1)
            yield CellBatch(pa.table(columns, names=self.names), numbers, done)


def _text(cell: Any, decimal: str) -> str | None:
    """A cell as CSV would hold it, with every digit kept."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell) or None


def _sheets(book: CalamineWorkbook, options: TableOptions) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if options.sheet is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets]
    if options.sheet not in names:
        raise ValueError(f"--sheet: none is named {quote(options.sheet)}, only {listing(names)}.")
    return [options.sheet]


def _check_size(path: Path) -> None:
    """A sheet is held as a full rectangle, however few of its cells are filled."""
    with zipfile.ZipFile(path) as archive:
        members, cells = archive.infolist(), 0
        for member in (one for one in members if one.filename.startswith("xl/worksheets/")):
            with archive.open(member) as sheet:
                for letters, height in _EXTENT.findall(sheet.read(4096)):
                    width = sum(26**at * (code - 64) for at, code in enumerate(letters[::-1]))
                    cells += width * int(height)
    if cells > MAX_CELLS_HELD or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"{path} is past the limit for workbooks, {MAX_CELLS_HELD:,} cells or 2 GiB unpacked. "
            "Delete stray cells far from the table, or save it as CSV."
        )
