"""What the readers of all formats deliver: named columns, in batches, with no type guessed."""

import unicodedata
import zlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesproj.runtime.arrays import Indices
from bayesproj.runtime.limits import check_feature_count
from bayesproj.runtime.wording import quote

Item = TypeVar("Item")
#: Told how much is done, of how much.
Progress: TypeAlias = Callable[[float, float], None]

BATCH_CELLS = 2**21
#: How a column with an empty header is named; pandas writes the same into files.
UNNAMED = "Unnamed: "
TRANSPOSE_HINT = " If each sample is a column, pass --transpose."


@dataclass(frozen=True)
class TableOptions:
    """The command line's options for tables. None leaves a matter to be found out.

    `nodata` is the exception: it is as in `Rows`, and holds a word as the code of that level.
    """

    label: str | None = None
    group: str | None = None
    weight: str | None = None
    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    nodata: tuple[float, ...] | None = ()
    one_class: bool = False
    any_units: bool = False
    separator: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    no_header: bool = False
    encoding: str | None = None
    sheet: str | None = None
    transpose: bool = False

    @property
    def roles(self) -> dict[str, str]:
        """The names that are given for the label, group and weight columns."""
        group = None if self.group == "none" else self.group
        given = {"label": self.label, "group": group, "weight": self.weight}
        return {role: name for role, name in given.items() if name is not None}


@dataclass(frozen=True)
class CellBatch:
    """Consecutive rows, each with its number as a spreadsheet shows it.

    `done` is the share of the file read so far.
    """

    cells: pa.Table
    numbers: Indices
    done: float

    def __len__(self) -> int:
        return len(self.numbers)


class Table(ABC):
    """One file's columns. Empty cells are null; text is as it was written."""

    #: Between the cells of a text file; None in other formats.
    separator: str | None = None
    #: Whether the first row was taken for the header with nothing to confirm it.
    header_assumed = False
    #: How many wholly empty rows the last pass met above a row with cells.
    empty_rows = 0
    #: The columns that a data frame saved as its index.
    index: Collection[str] = ()
    #: The columns and metadata that the file declares, if its format has such.
    schema: pa.Schema | None = None

    def __init__(self, path: Path, options: TableOptions, header: Sequence[str]) -> None:
        check_feature_count(len(header))
        self.path, self.options = path, options
        self.names = tuple(tidy(name) or f"{UNNAMED}{at}" for at, name in enumerate(header))
        self._spellings: defaultdict[str, list[str]] = defaultdict(list)
        for name in self.names:
            if name in self._spellings[fold(name)]:
                raise ValueError(
                    f"{path}: {self.names.count(name)} columns are named {quote(name)}. Give each "
                    "its own name or, if the first row is data, pass --no-header." + TRANSPOSE_HINT
                )
            self._spellings[fold(name)].append(name)

    @abstractmethod
    def read(self, columns: Sequence[str]) -> Generator[CellBatch]:
        """Every row, with at least these columns. No batch is empty."""

    @cached_property
    def head(self) -> CellBatch:
        """The first batch, from which the kinds of the columns are judged."""
        with closing(self.read(self.names)) as batches:
            for batch in batches:
                return batch
        raise ValueError(f"{self.path} has a header but no rows.")

    def find(self, name: str) -> str | None:
        """The column of this name or, failing that, the only one that differs just in case."""
        found = self._spellings.get(fold(name), [])
        if tidy(name) in found:
            return tidy(name)
        return found[0] if len(found) == 1 else None

    def without_empty_rows(self, batches: Iterable[CellBatch]) -> Generator[CellBatch]:
        seen, first = 0, None
        for batch in batches:
            empty = np.arange(len(batch))
            for column in batch.cells.itercolumns():
                if not len(empty):
                    break
                cells = column if len(empty) == len(batch) else column.take(empty)
                empty = empty[_is_blank(cells).to_numpy()]
            if len(empty):
                kept = np.delete(np.arange(len(batch)), empty)
                batch = CellBatch(batch.cells.take(kept), batch.numbers[kept], batch.done)
            if len(batch):
                first = int(batch.numbers[0]) if first is None else first
                seen += len(batch)
                self.empty_rows = int(batch.numbers[-1]) - first + 1 - seen
                yield batch


def ahead(items: Generator[Item]) -> Generator[Item]:
    """The same items, each made on another thread while the one before it is in use."""
    with closing(items), ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def end_to_end(columns: Iterable[pa.ChunkedArray]) -> pa.Array:
    """Columns of one type as a single array, so that one call serves thousands of them."""
    return pa.concat_arrays([chunk for column in columns for chunk in column.chunks])


def text_bytes(texts: pa.StringArray) -> bytes:
    """The UTF-8 of all cells, end to end."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32)[texts.offset :]
    return bytes(memoryview(data or b"")[bounds[0] : bounds[len(texts)]])


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind))


def _is_blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_is_space(cells).fill_null(True) if is_text(cells.type) else cells.is_null()


def tidy(text: str) -> str:
    """Text without the padding around it, and with accents in one form."""
    bare = text.replace("\0", "").strip()
    if text.startswith(" ") and len(bare) > 1 and bare[0] == bare[-1] == '"':
        bare = bare[1:-1].strip()  # to a parser, a space after the separator makes quotes text
    return unicodedata.normalize("NFC", bare)


@lru_cache(maxsize=2**16)
def fold(name: str) -> str:
    """What the spellings of a name share.

    An apostrophe may have been put before a formula, and NumPy puts a hash before the header.
    """
    return tidy(name).removeprefix("'").removeprefix("#").lstrip().casefold() or name


@contextmanager
def blaming(path: Path, *others: type[Exception]) -> Iterator[None]:
    """Name the file in whatever a library raises about its bytes."""
    try:
        yield
    except (pa.ArrowException, OSError, EOFError, UnicodeError, zlib.error, *others) as error:
        if isinstance(error, MemoryError) or getattr(error, "filename", None):
            raise
        if isinstance(error, UnicodeError):
            raise wrong_encoding(path) from error
        raise ValueError(
            f"can't read {path}, which may be damaged or of another format: {str(error)[:200]}"
        ) from error


def wrong_encoding(path: Path) -> ValueError:
    return ValueError(
        f"{path} is not text in the expected encoding (UTF-8 unless given). Save it as UTF-8, or "
        "name its encoding, such as --encoding cp1252 or --encoding utf-16."
    )
