"""Arrays and the data frames of pandas, Polars and Arrow, as one matrix of numbers."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Array, Floats, Indices, as_matrix
from bayesproj.runtime.wording import quote
from bayesproj.statistics.levels import Levels, coded, is_category, words_are_missing
from bayesproj.statistics.numerals import looks_numeric, read_number


class _Factorised(NamedTuple):
    """A column that is not typed as numbers: its distinct cells, and each row's place in them."""

    distinct: Any
    places: Indices
    categorical: bool = False


def is_frame(X: object) -> bool:
    return hasattr(type(X), "columns")


def column_names(X: Any) -> tuple[str, ...] | None:
    """The column names of a data frame, if all are text."""
    names = tuple(X.column_names if _is_arrow(X) else getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def by_name(X: Any, names: Sequence[str] | None) -> Any:
    """The named columns of X, in that order; or X, if either has no names."""
    given = column_names(X)
    if not given or not names or given == tuple(names):
        return X
    if missing := set(names) - set(given):
        first = min(missing, key=names.index)
        raise ValueError(f"the model needs the column {first!r}, which X lacks.")
    return X.select(list(names)) if _is_arrow(X) else X[list(names)]


def read_matrix(X: Any, categories: Collection[int] | None = None) -> tuple[Array, Levels]:
    """X as a matrix, with NaN for missing values and codes for levels, and the levels.

    An array of numbers is not copied. A fitted model passes `categories`, the numbers of its
    columns that hold levels. Without that, they are a frame's categorical columns, and its text
    unless that spells numbers.
    """
    if isinstance(X, np.ndarray) and type(X) is not np.ndarray and np.ma.is_masked(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    if is_frame(X):
        types = set(X.dtypes) if (is_pandas := hasattr(X, "iloc")) else ()
        if is_pandas and all(isinstance(one, np.dtype) and one.kind in "iuf" for one in types):
            return as_matrix(X), {}
        columns = _pandas_columns(X) if is_pandas else _arrow_columns(X)
    elif categories and (X := np.asarray(X)).dtype.kind in "OUT" and X.ndim == 2:
        columns = (_Factorised(*np.unique(cells.astype(str), return_inverse=True)) for cells in X.T)
    else:
        return as_matrix(X), {}
    matrix, levels, names = np.empty(X.shape, order="F"), {}, column_names(X)
    for at, column in enumerate(columns):
        if isinstance(column, _Factorised):
            name = quote(names[at]) if names else str(at)
            if _holds_levels(column, name) if categories is None else at in categories:
                codes, levels[at] = coded(column.distinct)
                column = np.array(codes)[column.places]
            else:
                numbers = _numbers(column, name, fitted=categories is not None)
                column = np.array(numbers, np.float64)[column.places]
        matrix[:, at] = column
    return matrix, levels


def _is_arrow(X: object) -> bool:
    return hasattr(type(X), "column_names")


def _pandas_columns(frame: Any) -> Iterator[Floats | _Factorised]:
    for name, series in frame.items():
        arrow_type = getattr(series.dtype, "pyarrow_dtype", None)
        categorical = series.dtype.name == "category" or hasattr(arrow_type, "index_type")
        if series.dtype.kind in "biuf" and not categorical:
            yield series.to_numpy(np.float64, na_value=np.nan)
            continue
        try:
            places, distinct = series.factorize()
        except TypeError:
            raise _unusable(quote(name), "lists or the like") from None
        cells = list(map(str, distinct)) if categorical else list(distinct)
        yield _Factorised([*cells, None], places % (len(cells) + 1), categorical)


def _arrow_columns(frame: Any) -> Iterator[Floats | _Factorised]:
    import pyarrow as pa

    table, kinds = pa.table(frame), pa.types
    numeric = kinds.is_integer, kinds.is_floating, kinds.is_decimal, kinds.is_boolean, kinds.is_null
    for name, column in zip(table.column_names, table.columns, strict=True):
        if any(test(column.type) for test in numeric):
            yield column.cast(pa.float64(), safe=False).to_numpy()
            continue
        if kinds.is_nested(column.type):
            raise _unusable(quote(name), "lists or the like")
        encoded = column.combine_chunks().dictionary_encode()
        cells = encoded.dictionary.to_pylist()
        places = encoded.indices.cast(pa.int64()).fill_null(len(cells)).to_numpy()
        yield _Factorised([*cells, None], places, kinds.is_dictionary(column.type))


def _holds_levels(column: _Factorised, name: str) -> bool:
    for cell in column.distinct:
        if not (column.categorical or isinstance(cell, str | Number | np.bool_ | None)):
            raise _unusable(name, f"values such as {quote(cell)}")
    counts = np.bincount(column.places, minlength=len(column.distinct)).tolist()
    texts = map(str, column.distinct)
    return column.categorical or is_category(dict(zip(texts, counts, strict=True)))


def _numbers(column: _Factorised, name: str, fitted: bool) -> list[float | None]:
    """The number in each distinct cell, or None for a word that is taken as a missing value."""
    texts = [str(cell).strip() for cell in column.distinct]
    numbers = list(map(read_number, texts))
    if words := [text for text, number in zip(texts, numbers, strict=True) if number is None]:
        problem = f"column {name} should hold numbers, but holds {quote(words[0])}"
        n_words = np.array([number is None for number in numbers])[column.places].sum()
        if not words_are_missing(words, n_words, any(map(looks_numeric, texts)), fitted):
            raise ValueError(
                f"{problem}. Correct that or, if the column is a category, give it that type when "
                "fitting."
            )
        warnings.warn(f"{problem}. Such words are read as missing values.", stacklevel=2)
    return numbers


def _unusable(name: str, content: str) -> ValueError:
    return ValueError(
        f"column {name} holds {content}, which are neither numbers nor levels. Leave it out, or "
        "turn it into numbers."
    )
