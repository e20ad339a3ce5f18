"""`predict`, `transform` and `evaluate` on tables, against the model's own methods."""

import csv
import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_support import NAMES, as_text, grid, records, save, trees

from bayesproj.selection.settings import SelectionSettings
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.tables import delimited
from bayesproj.workflow.fitting import fit_baseline, fit_with_choices

X, Y = trees()
ROWS = grid(X, Y)
TABLE, OUT = Path("a.csv"), Path("out.csv")
PREDICT = ("predict", "m.json", TABLE, "-o", OUT)
EVALUATE = ("evaluate", "m.json", TABLE, "--label", "class")


def saved_model(y=Y, names=NAMES):
    model = fit_baseline(Summary.of(Rows.checked(X, y, names=names)))
    model.save("m.json")
    return model


def column(name, path=OUT):
    return [row[name] for row in records(path)]


def test_predict_keeps_rows_and_columns_and_matches_by_name(shell):
    model = saved_model()
    rows = [[f"00{at}", *row[::-1], 'a "b", c\nd'] for at, row in enumerate(ROWS)]
    save(TABLE, rows)
    result = shell.json(*PREDICT, "--probabilities", "--confidence")
    with OUT.open(newline="") as file:
        assert [row[:6] for row in csv.reader(file)] == [list(map(str, row)) for row in rows]
    assert column("predicted") == model.predict(X).tolist()
    shares = np.array([column(f"probability_{label}") for label in model.classes_], float).T
    np.testing.assert_allclose(shares, model.predict_proba(X))
    np.testing.assert_allclose(np.array(column("confidence"), float), shares.max(axis=1))
    assert result["class_counts"]["oak"] == column("predicted").count("oak")


def test_a_missing_column_is_named(shell):
    saved_model()
    save(TABLE, [row[1:] for row in ROWS])
    assert "no column is named 'length'" in shell.refusal(*PREDICT)


@pytest.mark.parametrize("blank", [[2, 59], list(range(60))], ids=["some", "all"])
def test_rows_without_values_stay_with_an_empty_label(shell, blank):
    expected = saved_model().predict(X)
    expected[blank] = ""
    save(TABLE, [["", "", "", row[3]] if at - 1 in blank else row for at, row in enumerate(ROWS)])
    assert f"{len(blank)} rows left empty" in shell(*PREDICT, "--probabilities")
    assert column("predicted") == expected.tolist()


def test_decimal_commas_give_the_clean_output(shell):
    saved_model()
    save(TABLE, "Survey;;;\n" + as_text(ROWS, delimiter=";").replace(".", ","))
    shell(*PREDICT)
    np.testing.assert_array_equal(np.array([column(name) for name in NAMES], float).T, X)


def test_formulas_are_defused_in_csv_and_exact_elsewhere(shell):
    y = trees(labels=("=1+1", "-5", "@a"))[1]
    expected = saved_model(y, ("=a", "b", "c")).predict(X).tolist()
    save(TABLE, grid(X, y, ("=a", "b", "c")))
    shell(*PREDICT)
    assert column("predicted") == [label if label == "-5" else f"'{label}" for label in expected]
    assert set(column("class")) == {"'=1+1", "-5", "'@a"} and "'=a" in records(OUT)[0]
    assert column("c") == list(map(str, X[:, 2]))
    again = shell.json("evaluate", "m.json", OUT, "--label", "class")
    assert again["class_counts"] == {"-5": 20, "=1+1": 20, "@a": 20}
    shell(*PREDICT[:-1], "out.parquet")
    exact = pq.read_table("out.parquet")
    assert exact["predicted"].to_pylist() == expected and exact["=a"].to_pylist() == list(X[:, 0])


def test_earlier_predictions_make_way(shell):
    expected = saved_model().predict(X).tolist()
    save(TABLE, [[*ROWS[0], "predicted", "confidence"], *([*row, "old", 1] for row in ROWS[1:])])
    shell(*PREDICT)
    assert column("predicted") == expected and set(column("previous_predicted")) == {"old"}
    assert "confidence" not in records(OUT)[0]
    shell("predict", "m.json", OUT, "-o", "twice.csv")
    assert len(records(Path("twice.csv"))[0]) == len(records(OUT)[0]) + 1


def test_many_batches_and_files_keep_their_order(shell, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_CELLS", 16)
    expected = saved_model().predict(X).tolist()
    save(TABLE, ROWS[:41])
    save(Path("b.csv"), [row[::-1] for row in [ROWS[0], *ROWS[41:]]])
    shell("predict", "m.json", TABLE, "b.csv", "-o", "out.tsv.gz")
    lines = gzip.decompress(Path("out.tsv.gz").read_bytes()).decode().splitlines()
    assert [line.split("\t")[3:] for line in lines[1:]] == [
        list(pair) for pair in zip(Y, expected, strict=True)
    ]


def test_a_late_failure_leaves_the_old_output_alone(shell, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_CELLS", 16)
    saved_model()
    save(TABLE, [*ROWS, [1, 2, "oak"]])
    OUT.write_text("old")
    assert "row 62" in shell.refusal(*PREDICT)
    assert OUT.read_text() == "old" and len(list(Path().iterdir())) == 3


@pytest.mark.parametrize(
    ("output", "message"),
    [(TABLE, "also an input"), ("m.json", "also an input"), ("o.xlsx", ".parquet")],
)
def test_bad_outputs(shell, output, message):
    saved_model()
    save(TABLE, ROWS)
    assert message in shell.refusal(*PREDICT[:-1], output)
    assert TABLE.read_text() == as_text(ROWS)


def test_parquet_features_may_be_half_floats_or_decimals(shell):
    half = X[:, 0].astype(np.float16)
    expected = saved_model().predict(np.c_[half, X[:, 1:]]).tolist()
    decimals = pa.array(X[:, 1].astype(str)).cast(pa.decimal128(8, 2))
    pq.write_table(pa.table([half, decimals, X[:, 2], Y], names=ROWS[0]), "a.parquet")
    assert shell.json("inspect", "a.parquet", "--label", "class")["n_features"] == 3
    shell("predict", "m.json", "a.parquet", "-o", OUT)
    assert column("predicted") == expected


def test_parquet_columns_pass_through_with_their_types(shell):
    model = saved_model(trees(labels=(3, -1, 70_000))[1])
    others = {"tags": [[1, 2]] * 60, "when": np.arange(60).astype("datetime64[ms]")}
    table = pa.table({**dict(zip(NAMES, X.T.astype(np.float32), strict=True)), **others})
    pq.write_table(table, "a.parquet")
    shell("predict", "m.json", "a.parquet", "-o", "out.parquet")
    written = pq.read_table("out.parquet")
    assert written.drop_columns("predicted").equals(pq.read_table("a.parquet"))
    assert written["predicted"].to_pylist() == model.predict(X).tolist()
    assert "'tags'" in shell("predict", "m.json", "a.parquet", "-o", OUT)
    assert list(records(OUT)[0]) == [*NAMES, "when", "predicted"]


def test_a_word_among_numbers_is_a_missing_value_and_stays_text(shell):
    expected = saved_model().predict(X).tolist()
    save(TABLE, [ROWS[0], [ROWS[1][0], "=rotary", *ROWS[1][2:]], *ROWS[2:]])
    assert "'=rotary' in row 2" in shell(*PREDICT)
    assert column("mass")[0] == "'=rotary" and column("predicted")[1:] == expected[1:]


@pytest.mark.parametrize("cells", [["heavy"] * 60, ["1,234", *X[1:, 1]]], ids=["words", "unclear"])
def test_a_column_of_words_or_an_unclear_number_stops_a_prediction(shell, cells):
    saved_model()
    save(TABLE, [ROWS[0], *([x[0], cell, *x[2:]] for x, cell in zip(ROWS[1:], cells, strict=True))])
    assert "row 2, column 'mass'" in shell.refusal(*PREDICT)


def test_transform_replaces_the_features_by_the_axes(shell):
    model = saved_model()
    save(TABLE, ROWS)
    shell("transform", *PREDICT[1:])
    assert list(records(OUT)[0]) == ["class", "axis1", "axis2"]
    axes = np.array([column("axis1"), column("axis2")], float).T
    np.testing.assert_allclose(axes, model.transform(X))


@pytest.mark.parametrize(
    ("labels", "written"),
    [
        ((2, 10, -1), ("2", "10.0", "-1")),
        ((False, True), ("FALSE", "true")),
        ((False, True), ("0", "1")),
        ((1.0, 2.0), ("1", "2")),
        (("1", "2"), ("1.0", "2.0")),
    ],
)
def test_typed_labels_are_recognised_in_text(shell, labels, written):
    y = trees(labels=labels)[1]
    model = saved_model(y)
    save(TABLE, grid(X, trees(labels=written)[1]))
    result = shell.json(*EVALUATE)
    assert result["held_out_error"] == pytest.approx(np.mean(model.predict(X) != y))
    assert result["held_out"]["labels"] == model.classes_.tolist()


def test_unknown_classes_count_as_errors_unless_all_are(shell):
    model = saved_model()
    y = np.where(Y == "elm", "yew", Y)
    save(TABLE, grid(X, y))
    result = shell.json(*EVALUATE)
    assert result["held_out_error"] == pytest.approx(np.mean(model.predict(X) != y))
    assert "never learnt 'yew'" in result["notes"][0]
    save(TABLE, grid(X, trees(labels=(1, 2))[1]))
    assert "none of the labels" in shell.refusal(*EVALUATE)


def test_other_priors(shell):
    priors = {"ash": 0.9, "elm": 0.1, "oak": 0}
    expected = saved_model().with_priors(priors).model.predict(X)
    save(TABLE, ROWS)
    shell(*PREDICT, "--priors", "oak=0,ash=0.9,elm=0.1")
    assert column("predicted") == expected.tolist()
    result = shell.json(*EVALUATE, "--priors", "0.9,0.1,0")
    assert result["priors"] == priors
    assert result["held_out_error"] == pytest.approx(np.mean(expected != Y))


class TestWithoutFeatureNames:
    y = trees(labels=(0, 1, 2))[1]

    @pytest.mark.parametrize("names", [NAMES, ("0", "1", "2")])
    def test_columns_count_from_the_left_past_identifiers(self, shell, names):
        model = saved_model(self.y, None)
        save(TABLE, [[at or "id", *row] for at, row in enumerate(grid(X, self.y, names))])
        assert "no feature names" in shell(*PREDICT, "--exclude", "class")
        assert column("predicted") == list(map(str, model.predict(X)))
        error = shell.json(*EVALUATE)["held_out_error"]
        assert error == pytest.approx(np.mean(model.predict(X) != self.y))

    def test_a_spare_column_must_be_named(self, shell):
        saved_model(self.y, None)
        save(TABLE, grid(np.c_[X, X[:, 0] / 3], Y, (*NAMES, "spare")))
        assert "--columns or --exclude" in shell.refusal(*PREDICT)
        shell(*PREDICT, "--exclude", "spare")

    def test_a_first_row_of_data_is_not_lost(self, shell):
        model = saved_model(Y, None)
        np.savetxt(TABLE, X, delimiter=",")
        assert "--no-header" in shell.refusal(*PREDICT)
        shell(*PREDICT, "--no-header")
        assert column("predicted") == model.predict(X).tolist()


@pytest.mark.parametrize("names", [NAMES, None])
def test_a_selection_needs_only_its_own_columns(shell, names):
    summary = Summary.of(Rows.checked(X, Y, names=names))
    model = fit_with_choices(summary, SelectionSettings(2, include=(0, 2)))[0]
    model.save("m.json")
    own = [[row[0], *row[2:]] for row in ROWS]
    for rows in (own, [ROWS[0], *([row[0], 7.5, *row[2:]] for row in ROWS[1:])]):
        save(TABLE, rows)
        shell(*PREDICT)
        assert column("predicted") == model.predict(X).tolist()
        error = shell.json(*EVALUATE)["held_out_error"]
        assert error == pytest.approx(np.mean(model.predict(X) != Y))


def test_a_value_that_would_overflow_gets_no_label(shell):
    saved_model()
    save(TABLE, [*ROWS[:2], [1e200, 1, 1, "oak"]])
    shell(*PREDICT, "--probabilities")
    assert column("predicted") == ["oak", ""] and not shell.errors


def test_evaluate_does_not_claim_that_rows_were_held_out(shell):
    saved_model()
    save(TABLE, ROWS)
    text = shell(*EVALUATE)
    assert "held-out error" not in text and "only if the model was not fitted" in text
