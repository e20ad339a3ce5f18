"""A table as people save it gives the clean table, or a message that names the cause."""

import csv
import gzip

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_support import NAMES, as_text, grid, read, save, trees

from bayesproj.tables import delimited, opening

X, Y = trees()
ROWS = grid(X, Y)
CLEAN = as_text(ROWS)
EUROPEAN = as_text(ROWS, delimiter=";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)


def assert_clean(dataset):
    sample = dataset.summary.sample
    assert sample.names == NAMES
    np.testing.assert_array_equal(sample.X, X)
    np.testing.assert_array_equal(sample.y, Y)
    assert dataset.skipped == ()


def with_cell(row, column, cell):
    """The table with one cell changed; `row` counts from the header, which is 1."""
    rows = [list(cells) for cells in ROWS]
    rows[row - 1][column] = cell
    return rows


SAME = {
    "clean": CLEAN,
    "tabs": as_text(ROWS, delimiter="\t"),
    "bars": as_text(ROWS, delimiter="|"),
    "spaces": as_text(ROWS, delimiter=" "),
    "semicolons": as_text(ROWS, delimiter=";"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": as_text([[str(c).replace(".", ",") for c in row] for row in ROWS]),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "all quoted": as_text(ROWS, quoting=csv.QUOTE_ALL),
    "padded cells": CLEAN.replace(",", " , "),
    "space, then quotes": as_text(ROWS, quoting=csv.QUOTE_NONNUMERIC).replace(",", ", "),
    "title": "My survey\n\n" + CLEAN,
    "padded title": "My survey,,,\n,,,\n" + CLEAN,
    "title over two lines": '"My\nsurvey",,,\n' + CLEAN,
    "title that names the label": "class,of 2024\n" + CLEAN,
    "title over decimal commas": "Trees, measured;;;\r\n" + EUROPEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "empty rows": f"{HEADER}\n\n,,,\n   \n{BODY},,\n\n",
    "separator ends each line": CLEAN.replace("\n", ",\n"),
    "separator ends the header": f"{HEADER},\n{BODY}",
    "separator ends the data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "thousands": as_text([ROWS[0], *([a, f"{b:,.2f}", c, y] for a, b, c, y in ROWS[1:])]),
    "R's row names": as_text(
        [ROWS[0], *([at, *row] for at, row in enumerate(ROWS[1:], 1))], delimiter="\t"
    ),
    "NumPy's hash": "# " + as_text(ROWS, delimiter=" "),
    "label in capitals": CLEAN.replace("class", "Class"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_text_files_whole_and_in_chunks(tmp_path, monkeypatch, text):
    assert_clean(read(save(tmp_path / "a.csv", text)))
    monkeypatch.setattr(delimited, "BATCH_CELLS", 20)
    assert_clean(read(tmp_path / "a.csv"))


@pytest.mark.parametrize("label", ['an "old",\nred oak', "oak, red", "NA"])
def test_chunks_keep_quoted_cells_whole_and_missing_words_to_numbers(tmp_path, monkeypatch, label):
    monkeypatch.setattr(delimited, "BATCH_CELLS", 20)
    labels, expected = np.where(Y == "oak", label, Y), X.copy()
    expected[::4, 2] = np.nan
    rows = [["NA" if cell != cell else cell for cell in row] for row in grid(expected, labels)]
    sample = read(save(tmp_path / "a.csv", rows)).summary.sample
    np.testing.assert_array_equal(sample.X, expected)
    np.testing.assert_array_equal(sample.y, labels)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_runs_of_blanks(tmp_path, encoding):
    lines = [f' {a}\t \t{b:>9}  {c} "{label}" ' for a, b, c, label in ROWS]
    path = tmp_path / "a.txt"
    path.write_text("My survey\n\n" + "\r\n".join(lines), encoding)
    assert_clean(read(path, separator="whitespace", encoding=encoding))
    path.write_text("\n".join(lines).replace("oak", "red  oak"))
    assert "red  oak" in read(path, separator="whitespace").summary.labels


def test_gzip(tmp_path):
    path = tmp_path / "a.TSV.gz"
    path.write_bytes(gzip.compress(SAME["tabs"].encode()))
    assert_clean(read(path))


def test_parquet(tmp_path):
    labels = pa.array(Y).dictionary_encode()
    table = pa.table([*X.T, labels], names=ROWS[0])
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=7)
    assert_clean(read(tmp_path / "a.parquet"))


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [["My survey"], [], *ROWS[:9], [], *ROWS[9:]],
        [[], [], *([None, None, *row] for row in ROWS)],
        [list(map(str, row)) for row in ROWS],
    ],
    ids=["clean", "title and gaps", "offset", "numbers as text"],
)
def test_workbooks(tmp_path, rows):
    assert_clean(read(save(tmp_path / "a.xlsx", rows)))


def test_the_sheet_is_the_one_with_the_label_or_else_is_asked_for(tmp_path):
    path, book = tmp_path / "a.xlsx", openpyxl.Workbook()
    book.active.append(["Read me"])
    for name, rows in (("Data", ROWS), ("Old", ROWS[:20])):
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        book.save(path)
        if name == "Data":
            assert_clean(read(path))
    with pytest.raises(ValueError, match=r"'Data', 'Old'.*--sheet"):
        read(path)
    assert_clean(read(path, sheet="Data"))


def test_a_stray_far_cell_is_refused_before_the_sheet_is_read(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD9000"] = "class", "oops"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match=f"{opening.MAX_CELLS_HELD:,} cells"):
        read(tmp_path / "a.xlsx")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_asked_for_and_then_read(tmp_path, encoding):
    path = tmp_path / "a.csv"
    path.write_bytes(CLEAN.replace("oak", "chêne").encode(encoding))
    with pytest.raises(ValueError, match="--encoding"):
        read(path)
    assert read(path, encoding=encoding).summary.labels.tolist() == ["ash", "chêne", "elm"]


@pytest.mark.parametrize("last", [b"1,2,3,ch\xeane\n", b"1,2\xb0,3,oak\n"])
def test_a_foreign_byte_far_down_is_noticed(tmp_path, last):
    path = tmp_path / "a.csv"
    path.write_bytes((CLEAN + BODY * 30).encode() + last)
    with pytest.raises(ValueError, match="--encoding"):
        read(path)


def test_a_mark_that_may_mean_thousands_is_asked_about(tmp_path):
    path = save(tmp_path / "a.csv", "a;b;class\n1,234;7;x\n2,500;9;y\n980;4;x\n")
    with pytest.raises(ValueError, match=r"row 2, column 'a'.*'1,234'.*--decimal"):
        read(path)
    assert read(path, decimal=",").summary.sample.X[:, 0].tolist() == [1.234, 2.5, 980]
    assert read(path, decimal=".").summary.sample.X[:, 0].tolist() == [1234, 2500, 980]


def test_skip_rows_and_no_header(tmp_path):
    assert_clean(read(save(tmp_path / "a.csv", "x,y,z,class\n" + CLEAN), skip_rows=1))
    bare = read(save(tmp_path / "b.csv", BODY), no_header=True, label="column4")
    np.testing.assert_array_equal(bare.summary.sample.X, X)


REFUSED = {
    "typo": (with_cell(40, 1, "2O14"), "row 40, column 'mass': '2O14' is not a number"),
    "a truth among numbers": (with_cell(40, 1, "TRUE"), "row 40.*'TRUE' is not a number"),
    "brackets": (with_cell(40, 1, "(20.5)"), r"row 40.*'\(20.5\)' is not a number"),
    "a remark below": ([*ROWS, ["Source: me", "", "", ""]], "row 62.*delete the row"),
    "aligned columns": (
        "".join("".join(f"{cell:>9}" for cell in row) + "\n" for row in ROWS),
        "--separator whitespace",
    ),
    "no header": (ROWS[1:], "--no-header"),
    "one decimal comma": (with_cell(9, 0, "5,125"), "row 9, column 'length'.*--decimal"),
    "units": ([ROWS[0], ["m", "kg", "deg", ""], *ROWS[1:]], "row 2.*units"),
    "short row": ([*ROWS[:30], [1, 2], *ROWS[30:]], "row 31: '1,2' has 2 of the header's 4"),
    "long row": ([*ROWS, [1, 2, 3, 4, "oak"]], "row 62.*has 5"),
    "row after blanks": ("T\n\n" + CLEAN + " \n\n1,x,3,oak\n", "row 66, column 'mass'"),
    "totals": ([*ROWS, [*X.sum(axis=0), "All"]], "row 62.*totals"),
    "some totals": ([*ROWS, [*X.sum(axis=0)[:2], "", ""]], "row 62.*totals"),
    "means": ([*ROWS, [*X.mean(axis=0), "Average"]], "'Average' sums up"),
    "open quote": (CLEAN.replace(",elm", ',"elm', 1), "row 4: a quote"),
    "two stray quotes": (CLEAN.replace(",elm", ',"elm', 2), "row 4: a quote"),
    "repeated name": (with_cell(1, 1, "length"), "2 columns are named 'length'"),
    "header alone": (HEADER, "no rows"),
    "empty": ("", "is empty"),
    "misspelt label": (with_cell(1, 3, "clas"), "Did you mean 'clas'"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_their_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(save(tmp_path / "a.csv", content))


@pytest.mark.parametrize(
    "fault", ["typo", "short row", "long row", "row after blanks", "open quote"]
)
def test_a_fault_in_a_later_chunk_is_named_alike(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(delimited, "BATCH_CELLS", 4)
    content, message = REFUSED[fault]
    with pytest.raises(ValueError, match=message):
        read(save(tmp_path / "a.csv", content))


def test_a_value_given_as_the_label_does_not_make_its_row_the_header(tmp_path):
    with pytest.raises(ValueError, match="no column is named 'oak'"):
        read(save(tmp_path / "a.csv", CLEAN), label="oak")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv.gz", "a.xls"])
def test_damaged_files_are_named(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(CLEAN.encode())[:-30])
    with pytest.raises(ValueError, match=f"can't read .*{name}"):
        read(tmp_path / name)


def test_small_batches_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_CELLS", 16)
    assert_clean(read(save(tmp_path / "a.csv", SAME["empty rows"])))
    late = as_text([["a", "class"], *([n % 7, "xy"[n % 2]] for n in range(200)), [0.4, "x"]])
    assert read(save(tmp_path / "b.csv", late)).summary.sample.X[-1, 0] == 0.4
    with pytest.raises(ValueError, match="row 55, column 'tilt'"):
        read(save(tmp_path / "c.csv", with_cell(55, 2, "1..2")))


def test_a_late_word_for_missing_costs_no_row(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_CELLS", 16)
    summary = read(save(tmp_path / "a.csv", with_cell(55, 2, "n/a"))).summary
    expected = X.copy()
    expected[53, 2] = np.nan
    np.testing.assert_array_equal(summary.sample.X, expected)
    assert summary.row_numbers.tolist() == list(range(2, 62))


@given(
    st.lists(st.floats(-1e30, 1e30), min_size=2, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_every_digit_survives(tmp_path_factory, values, separator, mark, end):
    cells = [repr(value).replace(".", mark) for value in [0.25, *values]]
    rows = [["a", "class"], *([cell, "x"] for cell in cells)]
    path = save(
        tmp_path_factory.mktemp("t") / "a.csv", rows, delimiter=separator, lineterminator=end
    )
    assert read(path).summary.sample.X[1:, 0].tolist() == values


def test_a_class_given_as_the_label_does_not_cost_the_first_row(tmp_path):
    with pytest.raises(ValueError, match=r"starts with the numbers.*--no-header"):
        read(save(tmp_path / "a.csv", ROWS[1:]), label="oak")


def test_a_long_row_is_not_taken_for_row_names(tmp_path):
    split = [ROWS[0], *([at, 25, *row[1:]] for at, row in enumerate(ROWS[1:]))]  # 0,25 unquoted
    with pytest.raises(ValueError, match="has 5 of the header's 4"):
        read(save(tmp_path / "a.csv", split))


def test_points_between_thousands_are_asked_about_between_tabs_too(tmp_path):
    rows = [["mass", "class"], ["987", "a"], ["1.024", "b"], ["2.500", "a"]]
    with pytest.raises(ValueError, match="--decimal"):
        read(save(tmp_path / "a.tsv", rows, delimiter="\t"))
    assert read(tmp_path / "a.tsv", decimal=",").summary.sample.X.sum() == 987 + 1024 + 2500
    rows[1][0] = "9.870"
    assert read(save(tmp_path / "a.tsv", rows, delimiter="\t")).summary.sample.X.max() == 9.87
