"""Cells as numbers, strictly: what is neither a number nor a word for "missing" is refused."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.quoting import quote
from bayesproj.runtime.threads import slices
from bayesproj.statistics.labels import TRUTHS
from bayesproj.statistics.levels import MISSING
from bayesproj.tables.cells import as_floats, copy_floats, end_to_end, text_bytes
from bayesproj.tables.table import Batch, Table, check_encoding, is_text

_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
#: With the point as decimal mark; cells with decimal commas have the two swapped first.
_GROUPED = r"^[-+]?[1-9]\d{0,2}([, '\x{a0}\x{202f}\x{2019}]\d{3})+(\.\d*)?$"
_GROUP_MARKS = r"[, '\x{a0}\x{202f}\x{2019}]"
_EITHER_WAY = r"^\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*$"
_MARKED_TWICE = re.compile(r"[-+]?\d[\d.,'’\s]*[.,'’\s]\d+")
_SWAP = bytes.maketrans(b".,", b",.")
_PIECE_CELLS = 2**17


def is_numeric(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(test(kind) for test in tests)


class NumberReader:
    """Reads one table's numbers, holding every batch to the same decimal mark."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.decimal = table.dialect.decimal
        self._untidy = False  # once a plain cast has failed, it is not tried again

    def are_plain(self, batch: Batch, names: Sequence[str]) -> bool:
        """Whether a batch writes these numbers as programs do, so that the rest may as well."""
        self.matrix(batch, names)
        points = self.decimal == "." or (not self.decimal and self.table.separator == ",")
        return points and not self._untidy

    def matrix(self, batch: Batch, names: Sequence[str]) -> Floats:
        """The named columns as (rows, columns), with NaN where a value is missing."""
        values = np.empty((len(names), len(batch)))
        columns = [batch.cells[name] for name in names]
        written = []
        for at, column in enumerate(columns):
            if is_text(column.type):
                written.append(at)
            elif is_numeric(column.type) or pa.types.is_null(column.type):
                copy_floats(column, values[at])
            else:
                raise ValueError(
                    f"{self.table.path}: {quote(names[at])} holds {column.type}, not numbers."
                )
        if written and self.decimal is None:
            self._choose_decimal(batch, [names[at] for at in written])
        for piece in slices(len(written), max(1, _PIECE_CELLS // len(batch))):
            places = written[piece]
            texts = end_to_end(columns[at] for at in places)
            parsed = self._parse(texts, batch, [names[at] for at in places])
            values[places] = parsed.reshape(len(places), -1)
        return values.T

    def _choose_decimal(self, batch: Batch, names: list[str]) -> None:
        """Take the commoner mark, unless every use of it could as well be between thousands."""
        texts = end_to_end(batch.cells[name] for name in names)
        data = text_bytes(texts)
        if b"," not in data and b"." not in data:
            return
        mark = "," if data.count(b",") > data.count(b".") else "."
        if mark == "," or self.table.separator == ";" or self._may_be_grouped(texts, len(batch)):
            marked = pc.match_substring(texts, mark)
            if pc.all(pc.match_substring_regex(texts.filter(marked), _EITHER_WAY)).as_py():
                at = pc.index(marked, True).as_py()
                raise ValueError(
                    f"{self._place(at, batch, names)}: in {quote(texts[at].as_py())}, the {mark!r} "
                    "may mark decimals or thousands. Give the decimal mark: --decimal . or "
                    "--decimal ,"
                )
        self.decimal = mark

    def _may_be_grouped(self, texts: pa.StringArray, n_rows: int) -> bool:
        """Whether a column has both `987` and `1.024`, in a file that could have decimal commas."""
        if self.table.separator in (None, ","):
            return False
        marked = pc.match_substring(texts, ".").fill_null(False)
        if not pc.all(pc.match_substring_regex(texts.filter(marked)[:100], _EITHER_WAY)).as_py():
            return False
        hundreds = pc.match_substring_regex(texts, r"^\s*-?\d{3}\s*$").fill_null(False)
        both = np.array([marked, hundreds]).reshape(2, -1, n_rows)
        return bool(both.any(axis=2).all(axis=0).any())

    def _parse(self, written: pa.StringArray, batch: Batch, names: list[str]) -> Floats:
        texts = _swap_marks(written) if self.decimal == "," else written
        if not self._untidy:
            with suppress(pa.ArrowInvalid):
                return as_floats(texts)
            self._untidy = True
        check_encoding(written, self.table.path)
        texts = pc.utf8_trim_whitespace(texts)
        texts = _without_missing(texts, "," if self.decimal == "," else ".")
        with suppress(pa.ArrowInvalid):
            return as_floats(texts)
        texts = _truths_as_digits(pc.replace_substring(texts, "\N{MINUS SIGN}", "-"), len(batch))
        grouped = pc.match_substring_regex(texts, _GROUPED)
        if not self.table.dialect.decimal:  # a guessed mark is too little to multiply by 1,000 on
            grouped = pc.and_not(grouped, pc.match_substring_regex(texts, _EITHER_WAY))
        texts = pc.if_else(grouped, pc.replace_substring_regex(texts, _GROUP_MARKS, ""), texts)
        at = pc.index(pc.match_substring_regex(texts, _PLAIN), False).as_py()
        if at >= 0:
            cell = written[at].as_py()
            raise ValueError(
                f"{self._place(at, batch, names)}: {quote(cell)} is not a number. "
                + self._remedy(cell)
            )
        return as_floats(texts)

    def _place(self, at: int, batch: Batch, names: list[str]) -> str:
        column, row = divmod(at, len(batch))
        return f"{self.table.path}, row {batch.numbers[row]}, column {quote(names[column])}"

    def _remedy(self, cell: str) -> str:
        if _MARKED_TWICE.fullmatch(cell.strip()) and not self.table.dialect.decimal:
            return "Correct it, or give the decimal mark: --decimal . or --decimal ,"
        return (
            "Correct the cell, delete the row if it holds units, names or remarks, or leave the "
            "column out with --exclude."
        )


def _truths_as_digits(texts: pa.StringArray, n_rows: int) -> pa.StringArray:
    """Columns of just true and false as 1 and 0. Among numbers, those words are slips."""
    found = pc.index_in(pc.ascii_lower(texts), pa.array(list(TRUTHS)))
    fitting = pc.or_(found.is_valid(), texts.is_null()).to_numpy(zero_copy_only=False)
    logical = np.repeat(fitting.reshape(-1, n_rows).all(axis=1), n_rows)
    return pc.if_else(logical, pa.array(map(str, TRUTHS.values())).take(found), texts)


def _swap_marks(texts: pa.StringArray) -> pa.StringArray:
    valid, offsets, data = texts.buffers()
    swapped = pa.py_buffer(data.to_pybytes().translate(_SWAP))
    return pa.Array.from_buffers(texts.type, len(texts), [valid, offsets, swapped])


def _without_missing(texts: pa.StringArray, point: str) -> pa.StringArray:
    words = pa.array([word.replace(".", point) for word in MISSING])
    return pc.if_else(pc.is_in(pc.ascii_lower(texts), words), None, texts)
