"""Numbers as people write them are read alike from files and from data frames."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from table_support import read, save

from bayesproj.statistics.data_frames import read_matrix
from bayesproj.statistics.levels import code_of
from bayesproj.statistics.numerals import read_number

NAN = float("nan")
WRITTEN = {
    "12.5%": 12.5,
    "-3 %": -3,
    "$1,040": 1040,
    "-$5.25": -5.25,
    "($1,040.50)": -1040.5,
    "£ 2,000,000": 2e6,
    "7.5 €": 7.5,
    "<0.5": 0.25,
    "≤ 2": 1,
    "<-4": -6,
    ">100": 100,
    "90+": 90,
    "<LOD": 0,
    "n.d.": 0,
    "BDL": 0,
    "n/a": NAN,
}
MANY = [f"{number}.5" for number in range(20)]


def from_file(tmp_path, cells, **options):
    rows = [["a", "b", "class"], *([cell, at % 7, "xy"[at % 2]] for at, cell in enumerate(cells))]
    style = {"delimiter": options.pop("delimiter", ",")}
    return read(save(tmp_path / "a.csv", rows, **style), **options)


def test_signs_and_limits(tmp_path):
    expected, dataset = list(WRITTEN.values()), from_file(tmp_path, WRITTEN)
    np.testing.assert_array_equal(dataset.summary.sample.X[:, 0], expected)
    assert "'<LOD'" in dataset.notes[0]
    np.testing.assert_array_equal(read_matrix(pd.DataFrame(list(WRITTEN)))[0][:, 0], expected)


@pytest.mark.parametrize("cell", ["1,040", "(5)", "5-", "1_0", "12 kg", "$", "<", "1.2.3"])
def test_what_is_unclear_is_no_number(cell):
    assert read_number(cell) is None


def test_dollars_do_not_make_the_comma_a_decimal_mark(tmp_path):
    assert from_file(tmp_path, ["$1,040", "$980"]).summary.sample.X[:, 0].tolist() == [1040, 980]


def test_signs_with_decimal_commas(tmp_path):
    cells = ["12,5 %", "1.040,25 €", "<0,5", "n.d.", "n.d."]
    found = from_file(tmp_path, cells, delimiter=";").summary.sample.X[:, 0]
    assert found.tolist() == [12.5, 1040.25, 0.25, 0, 0]


def test_a_word_that_recurs_among_many_numbers_is_a_missing_value(tmp_path):
    cells, expected = MANY + ["refused"] * 30, [*map(float, MANY), *[NAN] * 30]
    dataset = from_file(tmp_path, cells)
    np.testing.assert_array_equal(dataset.summary.sample.X[:, 0], expected)
    assert "'refused'" in dataset.notes[0]
    with pytest.warns(UserWarning, match="'refused'"):
        np.testing.assert_array_equal(read_matrix(pd.DataFrame(cells))[0][:, 0], expected)


def test_a_typo_in_a_frame_stops_a_fit_but_not_a_prediction():
    frame = pd.DataFrame({"a": [*MANY, "rotary"]})
    with pytest.raises(ValueError, match="'rotary'"):
        read_matrix(frame)
    with pytest.warns(UserWarning, match="'rotary'"):
        assert np.isnan(read_matrix(frame, categories=())[0][:, 0]).nonzero()[0].tolist() == [20]


def test_a_rare_word_among_few_numbers_makes_a_category_wherever_it_stands(tmp_path):
    cells = ["9", "10", "11"] * 600
    cells[1:3] = cells[4:7] = "other", "other", "other"
    assert list(from_file(tmp_path, cells).summary.sample.levels) == [0]


def test_named_codes_are_missing_whether_numbers_or_words(tmp_path):
    dataset = from_file(tmp_path, ["1", "2", "3", "8", ".a"] * 8, nodata=(8, code_of(".a")))
    np.testing.assert_array_equal(dataset.summary.sample.X[:, 0], [1, 2, 3, NAN, NAN] * 8)
    assert not dataset.summary.sample.levels and not dataset.notes


def test_an_arrow_dictionary_of_integers_is_a_category_in_pandas_too():
    codes = pa.array([30, 10, None, 30]).dictionary_encode()
    X, levels = read_matrix(pd.DataFrame({"site": pd.arrays.ArrowExtensionArray(codes)}))
    np.testing.assert_array_equal(X[:, 0], [30, 10, NAN, 30])
    assert levels == {0: {30: "30", 10: "10"}}
