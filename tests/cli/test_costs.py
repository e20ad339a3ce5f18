"""--costs, and the figures of two classes."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import recall_score, roc_auc_score
from table_support import QUICK, grid, records, save, trees

from bayesproj import load
from bayesproj.cli.decisions import parse_costs

X, Y = trees(80, labels=("bad", "good"))
FIT = ("fit", "a.csv", "--label", "class", *QUICK, "-o", "m.json")
EVALUATE = ("evaluate", "m.json", "a.csv", "--label", "class")


@pytest.fixture(autouse=True)
def table(shell):
    save(Path("a.csv"), grid(X, Y))


def test_fit_saves_the_costs_and_is_judged_by_them(shell):
    result = shell.json(*FIT, "--costs", "bad:good=5")
    assert result["costs"] == load("m.json").costs_.tolist() == [[0, 5], [1, 0]]
    for scores in (result["held_out"], result["lda"]):
        counts = np.array(scores["confusion"])
        assert scores["mean_cost"] == pytest.approx((5 * counts[0, 1] + counts[1, 0]) / 80)
        assert scores["specificity"] > scores["sensitivity"]
    assert "Judge by the mean cost" in shell(*EVALUATE)
    assert shell.json(*EVALUATE, "--costs", "equal")["held_out"]["mean_cost"] is None


def test_costs_change_the_labels_of_a_saved_model(shell):
    shell(*FIT)
    bad = load("m.json").predict_proba(X)[:, 0]
    shell("predict", "m.json", "a.csv", "-o", "p.csv", "--costs", "bad:good=9")
    expected = np.where(bad > 0.1, "bad", "good")
    assert [row["predicted"] for row in records(Path("p.csv"))] == expected.tolist()
    scores = shell.json(*EVALUATE, "--costs", "bad:good=9")["held_out"]
    assert scores["positive"] == "good"
    assert scores["sensitivity"] == pytest.approx(recall_score(Y, expected, pos_label="good"))
    assert scores["specificity"] == pytest.approx(recall_score(Y, expected, pos_label="bad"))
    assert scores["roc_auc"] == pytest.approx(roc_auc_score(Y == "bad", bad), abs=1e-3)


def test_select_takes_costs(shell):
    result = shell.json("select", *FIT[1:4], "-k", 1, "--subclasses", 1, "--costs", "bad:good=5")
    assert result["costs"] == [[0, 5], [1, 0]] and result["held_out"]["mean_cost"] > 0


@pytest.mark.parametrize(
    "text",
    [",good,bad\nbad,2.5,0\ngood,0,1\n", "\ufefftrue;bad;good\r\nbad;;2,5\r\n", "\tgood\nbad\t2.5"],
)
def test_a_table_of_costs_is_read_by_its_labels(text):
    Path("costs.csv").write_bytes(text.encode())
    assert parse_costs("costs.csv", np.array(["bad", "good"])).tolist() == [[0, 2.5], [1, 0]]


def test_labels_may_be_numbers_or_hold_the_lists_own_signs():
    costs = parse_costs("a,b:c:d=e=3, c:d=e:a,b=2", np.array(["a,b", "c:d=e"]))
    assert costs.tolist() == [[0, 3], [2, 0]]
    assert parse_costs("10:2=4", np.array([2, 10])).tolist() == [[0, 1], [4, 0]]


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ("bad:fine=5", "'bad:fine' is none of"),
        ("bad:good=dear", "'bad:good=dear' is none of"),
        ("bad:good=-1", "not negative"),
        ("bad:good=2,bad:good=3", "twice"),
        ("bad:good", "there is no file"),
        ("a.csv", "--costs"),
    ],
)
def test_bad_costs_get_one_line(shell, costs, message):
    assert message in shell.refusal(*FIT, "--costs", costs)


def test_no_output_replaces_the_table_of_costs(shell):
    shell(*FIT)
    Path("c.csv").write_text(",good\nbad,5\n")
    arguments = "predict", "m.json", "a.csv", "--costs", "c.csv", "-o", "c.csv"
    assert "also an input" in shell.refusal(*arguments)
