"""How a file is laid out: its header, below any title, and a text's encoding and separator."""

import codecs
import csv
import gzip
import re
import string
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bayesproj.runtime.wording import quote
from bayesproj.tables.formats import is_gzipped
from bayesproj.tables.table import TableOptions, blaming, fold, wrong_encoding

MAX_LINE = 2**23
#: How many rows, beyond --skip-rows, are searched for the header.
SEARCHED_ROWS = 200
_SEPARATORS = "\t;|, "  # of those that fit equally well, the first is least likely by chance


class Header(NamedTuple):
    """The names, the place of the first row of data, and how many expected names were met."""

    names: list[str]
    first_row: int
    hits: int

    def is_assumed(self, options: TableOptions) -> bool:
        return not (self.hits or options.no_header) and options.skip_rows is None


class Layout(NamedTuple):
    """One way to read the first lines. `rows` are those below the header."""

    separator: str
    header: Header
    rows: list[list[str]]
    lines_above: int  # the first row of data; a quoted title or name may span several lines

    @property
    def merit(self) -> tuple[int, bool, int]:
        width = len(self.header.names)
        agreeing = sum(0 <= len(row) - width <= (not row[-1]) for row in self.rows if row)
        return self.header.hits, width > 1 and self.separator != " ", agreeing * (width > 1)


def find_layout(
    path: Path, options: TableOptions, expected: Collection[str]
) -> tuple[Layout, list[str]]:
    """The layout that fits the `expected` names and the rows best, and the first lines."""
    lines = _first_lines(path, checked_encoding(options.encoding), options.skip_rows or 0)
    rows = list(map(single_spaced, lines)) if options.separator == "whitespace" else lines
    separators = _checked_separator(options.separator) or _SEPARATORS
    layouts = [found for one in separators if (found := _layout(rows, one, expected, options))]
    if not layouts:
        raise ValueError(f"{path} is empty, or holds no table where one is expected.")
    return max(layouts, key=lambda layout: layout.merit), lines


def find_header(
    rows: Sequence[Sequence[str]], expected: Collection[str], options: TableOptions
) -> Header | None:
    """The row with most of the `expected` names or, if none has any, the first full row."""
    filled = {
        at: count
        for at, row in enumerate(rows)
        if (count := sum(1 for cell in row if cell.strip())) and at >= (options.skip_rows or 0)
    }
    if not filled:
        return None
    first = min(filled)
    if options.no_header:
        return Header([f"column{at + 1}" for at in range(len(rows[first]))], first, 0)
    counts = Counter(filled.values())
    usual = max(counts, key=lambda count: (counts[count], count))
    wanted = {fold(name) for name in expected}
    places = [first] if options.skip_rows is not None else list(filled)
    best, most = None, 0
    for at in places:
        if most == len(wanted):
            break
        if 2 * filled[at] > usual or len(places) == 1:
            hits = _count_names(rows, at, wanted)
            best, most = (at, hits) if hits > most else (best, most)
    if best is None:
        # The header of a column of row names is often empty.
        full = usual - 1 if usual > 3 else usual
        best = next((at for at in places if filled[at] >= full), first)
    return Header(list(rows[best]), best + 1, most)


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", cell.strip()))


def _count_names(rows: Sequence[Sequence[str]], at: int, wanted: set[str]) -> int:
    """How many wanted names a row holds. A word that recurs in its column is a value."""
    row = rows[at]
    found = [(column, cell) for column, cell in enumerate(row) if fold(cell) in wanted]
    if len(found) == 1 and not is_number(found[0][1]):
        column, cell = found[0]
        if any(other != row and other[column : column + 1] == [cell] for other in rows):
            return 0
    return len({fold(cell) for _, cell in found})


def single_spaced(line: str) -> str:
    """The cells of a line with one space between them. Blanks within quotes are kept."""
    cells = re.findall(r'"[^"]*"\S*|\S+', line) if '"' in line else line.split()
    return " ".join(cells) + "\n"


def _first_lines(path: Path, encoding: str, skipped: int) -> list[str]:
    lines: list[str] = []
    letters = 0
    opener: Any = gzip.open if is_gzipped(path) else open
    with blaming(path), opener(path, "rt", encoding=encoding, newline="") as file:
        while line := file.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise ValueError(f"{path} has a line longer than {MAX_LINE:,} characters.")
            lines.append(line)
            letters += len(line)
            enough = SEARCHED_ROWS if letters < MAX_LINE / 8 else 8
            if len(lines) >= skipped + enough:
                break
    if lines and "\0" in lines[0].rstrip("\0\r\n"):
        raise wrong_encoding(path)
    return lines


def _layout(
    lines: list[str], separator: str, expected: Collection[str], options: TableOptions
) -> Layout | None:
    reader = csv.reader(lines, delimiter=separator)
    rows, ends = [], [0]
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:  # a cell too long to be one: the rows so far must do
        rows.append(["..."])
        ends.append(len(lines))
    header = find_header(rows, expected, options)
    return header and Layout(separator, header, rows[header.first_row :], ends[header.first_row])


def column_names(layout: Layout) -> list[str]:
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
    if separator not in (None, *string.punctuation, "\t", " "):
        raise ValueError(
            f"--separator must be one ASCII sign, tab, space or whitespace, not {quote(text)}."
        )
    return separator


def checked_encoding(name: str | None) -> str:
    try:
        "a".encode(name or "utf-8")
    except LookupError:
        raise ValueError(f"--encoding {quote(name)} is unknown. Try cp1252 or utf-16.") from None
    codec = codecs.lookup(name or "utf-8").name
    return "utf-8-sig" if codec == "utf-8" else codec
