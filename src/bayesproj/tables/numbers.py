"""A table's cells as numbers, with one decimal mark for the whole table."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesproj.runtime.arrays import Floats, Indices, cache_blocks
from bayesproj.runtime.wording import listing, quote
from bayesproj.statistics.labels import TRUTHS
from bayesproj.statistics.levels import code_of, words_are_missing
from bayesproj.statistics.numerals import PLAIN_NUMBER, is_undetected, read_number
from bayesproj.tables.table import CellBatch, Table, end_to_end, is_text, text_bytes

#: A number whose one mark may stand before decimals or between thousands.
_AMBIGUOUS = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}\D*$"


def is_numeric(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(test(kind) for test in tests)


class NumberReader:
    """Reads the numbers of one table.

    Words among them are refused or read as missing values, by the rule of `words_are_missing`.
    `stray_words` has an example from each column in which they were read so.
    """

    def __init__(self, table: Table, fitted: bool) -> None:
        self.table, self.decimal, self._fitted = table, table.options.decimal, fitted
        self.stray_words: dict[str, str] = {}
        self._undetected: dict[str, str] = {}
        self._all_plain = True  # a cast that fails is slow, so it is not tried again

    @property
    def notes(self) -> Iterator[str]:
        if words := self.stray_words:
            yield (
                f"Words among the numbers of {listing(list(words))} were read as missing values, "
                f"such as {next(iter(words.values()))}."
            )
        if cells := self._undetected:
            yield (
                f"Cells such as {next(iter(cells.values()))} in {listing(list(cells))} were read "
                "as 0, being below a detection limit. If they are missing, name them with --nodata."
            )

    def matrix(self, batch: CellBatch, names: Sequence[str]) -> Floats:
        """The named columns as (rows, columns), with NaN where a value is missing."""
        values = np.empty((len(names), len(batch)))
        columns = [batch.cells[name] for name in names]
        written = []
        for at, column in enumerate(columns):
            if is_text(column.type):
                written.append(at)
            elif is_numeric(column.type) or pa.types.is_null(column.type):
                chunks = column.cast(pa.float64(), safe=False).chunks
                np.concatenate([one.to_numpy(False) for one in chunks], out=values[at])
            else:
                raise ValueError(
                    f"{self.table.path}: {quote(names[at])} holds {column.type}, not numbers."
                )
        if written and self.decimal is None:
            self._choose_decimal(batch, [names[at] for at in written])
        for piece in cache_blocks(len(written), len(batch)):
            places = written[piece]
            texts = end_to_end(columns[at] for at in places)
            values[places] = self._parse(texts, batch, [names[at] for at in places])
        return values.T

    def _choose_decimal(self, batch: CellBatch, names: list[str]) -> None:
        """Take the commoner mark, unless every use of it could as well be between thousands."""
        texts = end_to_end(batch.cells[name] for name in names)
        if b"," in (data := text_bytes(texts)):
            # Words say nothing of the mark, and dollars and pounds have commas between thousands.
            texts = pc.if_else(pc.match_substring_regex(texts, r"[$£]|^\D*$"), None, texts)
            data = text_bytes(texts.drop_null())
        if b"," not in data and b"." not in data:
            return
        mark = "," if data.count(b",") > data.count(b".") else "."
        if mark == "," or self.table.separator not in (None, ","):
            marked = pc.match_substring_regex(texts, rf"[{mark}]\d")
            unclear = pc.all(pc.match_substring_regex(texts.filter(marked), _AMBIGUOUS)).as_py()
            # Between tabs or spaces, 1.024 is a decimal unless it shares a column with 987.
            if unclear and mark == "." and self.table.separator != ";":
                kinds = marked, pc.match_substring_regex(texts, r"^\s*-?\d{3}\s*$")
                found = np.array([one.fill_null(False) for one in kinds]).reshape(2, len(names), -1)
                unclear = found.any(axis=2).all(axis=0).any()
            if unclear:
                column, row = divmod(pc.index(marked, True).as_py(), len(batch))
                raise self._refusal(batch, row, names[column])
        self.decimal = mark

    def _parse(self, texts: pa.StringArray, batch: CellBatch, names: list[str]) -> Floats:
        """Columns of text, end to end, as (columns, rows). Arrow reads the plain numbers."""
        if self.decimal == ",":  # a number with a point is then no plain one
            texts = pc.replace_substring(pc.replace_substring(texts, ".", "'"), ",", ".")
        if self._all_plain:
            with suppress(pa.ArrowInvalid):
                return np.asarray(texts.cast(pa.float64())).reshape(len(names), -1)
            self._all_plain = False
        texts = pc.utf8_trim_whitespace(texts)
        plain = pc.match_substring_regex(texts, PLAIN_NUMBER)
        values = np.array(pc.if_else(plain, texts, None).cast(pa.float64())).reshape(len(names), -1)
        others = ~np.array(plain.fill_null(True)).reshape(values.shape)
        for at in np.flatnonzero(others.any(axis=1)):
            rows, mixed = np.flatnonzero(others[at]), bool(np.isfinite(values[at]).any())
            values[at, rows] = self._read_others(batch, names[at], rows, mixed)
        return values

    def _read_others(self, batch: CellBatch, name: str, rows: Indices, mixed: bool) -> Floats:
        """The cells of a column that are no plain numbers. It is `mixed` if it has plain ones."""
        encoded = batch.cells[name].take(rows).combine_chunks().dictionary_encode()
        cells, places = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        options, numbers, words = self.table.options, np.full(len(cells), np.nan), []
        for at, cell in enumerate(map(str.strip, cells)):
            if options.nodata and code_of(cell) in options.nodata:
                continue
            number = read_number(cell, self.decimal or ".", options.decimal is not None)
            if number is None or (mixed and cell.lower() in TRUTHS):
                words.append(at)
                continue
            numbers[at] = number
            if number == 0 and is_undetected(cell):
                self._undetected.setdefault(name, quote(cell))
        if words:
            unread, has_numbers = rows[np.isin(places, words)], mixed or any(np.isfinite(numbers))
            fitted = self._fitted or name in self.stray_words
            if not words_are_missing([cells[at] for at in words], len(unread), has_numbers, fitted):
                raise self._refusal(batch, unread[0], name)
            example = f"{quote(cells[words[0]])} in row {batch.numbers[unread[0]]}"
            self.stray_words.setdefault(name, example)
        return np.asarray(numbers[places])

    def _refusal(self, batch: CellBatch, row: int, name: str) -> ValueError:
        cell = batch.cells[name][row].as_py()
        problem = (
            "may have a mark for decimals or for thousands. Correct it, or give the decimal mark: "
            "--decimal . or --decimal ,"
            if len({read_number(cell, mark, True) for mark in ".,"}) > 1
            and not self.table.options.decimal
            else "is not a number. Correct it, name it with --nodata if it means a missing value, "
            "delete the row if it holds units or remarks, or leave the column out with --exclude."
        )
        place = f"{self.table.path}, row {batch.numbers[row]}, column {quote(name)}"
        return ValueError(f"{place}: {quote(cell)} {problem}")
