"""`fit`, and what all commands share: errors, help, printing and start-up."""

import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from table_support import NAMES, QUICK, grid, save, trees

from bayesproj import BayesProjection, load
from bayesproj.cli import printing, training
from bayesproj.cli.app import app
from bayesproj.projection.settings import ClassifierSettings
from bayesproj.tables.source import TableSource

X, Y = trees()
TABLE = Path("a.csv")
FIT = ("fit", TABLE, "--label", "class", *QUICK)


@pytest.fixture(autouse=True)
def table(shell):
    save(TABLE, grid(X, Y))


def test_the_saved_model_is_the_estimators_on_all_rows(shell):
    result = shell.json(*FIT, "-o", "m.json")
    model = load("m.json")
    expected = BayesProjection(2, pooling=0, ridge=0.001, refinement=0).fit(X, Y)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-4)
    assert model.features.names == NAMES
    assert result["class_counts"] == {"ash": 20, "elm": 20, "oak": 20}
    assert model.held_out_error_ == expected.held_out_error_
    assert result["bayes_error"] == pytest.approx(model.bayes_error_)


def test_the_text_sets_the_three_errors_apart(shell):
    result, text = shell.json(*FIT), shell(*FIT)
    lines = {line.split()[0]: line.split()[1:] for line in text.splitlines() if line}
    assert lines["model"][0] == f"{result['held_out_error']:.1%}"
    assert lines["LDA"][0] == f"{result['lda_held_out_error']:.1%}"
    assert lines["oak"][:2] == ["20", "33.3%"]
    assert "The model's own Bayes error" in text and "not saved" in text
    assert shell.errors == "" and list(Path().iterdir()) == [TABLE]


def test_independent_labels_score_both_models(shell):
    X_test, y_test = trees(300, seed=1)
    save(Path("t.csv"), [row[::-1] for row in grid(X_test, y_test)])
    result = shell.json(*FIT, "--test", "t.csv", "-o", "m.json")
    lda = LinearDiscriminantAnalysis().fit(X, Y)
    assert result["held_out_error"] == pytest.approx(
        np.mean(load("m.json").predict(X_test) != y_test)
    )
    assert result["lda_held_out_error"] == pytest.approx(1 - lda.score(X_test, y_test))
    assert "can't test" in shell.refusal(*FIT, "--test", TABLE)


def test_groups_are_held_out_whole(shell):
    rng = np.random.default_rng(0)
    plots = np.arange(240) // 10
    spectra = rng.normal(size=(24, 20))[plots] + 0.05 * rng.normal(size=(240, 20))
    names = ["plot", *(f"b{n}" for n in range(20))]
    save(TABLE, grid(np.c_[plots, spectra], plots % 2, names))
    assert shell.json(*FIT, "--group", "none")["held_out_error"] < 0.1
    result = shell.json(*FIT, "--group", "plot")
    assert result["held_out_error"] > 0.25 and result["held_out"]["on"].endswith("by plot")


def test_weights_set_the_priors(shell):
    save(TABLE, grid(np.c_[X, np.where(Y == "oak", 2, 1)], Y, (*NAMES, "w")))
    assert shell.json(*FIT, "--weight", "w")["priors"] == {"ash": 0.25, "elm": 0.25, "oak": 0.5}


def test_priors_may_name_labels_with_commas(shell):
    save(TABLE, grid(*trees(labels=("a,b", "c=d"))))
    assert shell.json(*FIT, "--priors", "c=d=0.25, a,b=0.75")["priors"] == {
        "a,b": 0.75,
        "c=d": 0.25,
    }


def test_nothing_to_hold_out_still_gives_a_model(shell):
    save(TABLE, grid(np.c_[X, np.arange(60) % 3], Y, (*NAMES, "plot")))
    result = shell.json(*FIT, "--group", "plot")
    assert result["held_out_error"] is None
    assert any("each class lies in a single plot" in note for note in result["notes"])
    assert "no held-out score" in shell(*FIT, "--group", "plot")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("fit", "absent.csv", "--label", "class"), "absent.csv: No such file"),
        (("fit", TABLE), "--label: 'length', 'mass', 'tilt', 'class'"),
        (("fit",), "Missing argument"),
        (("fitt",), "No such command"),
        ((*FIT[:4], "-k", "two"), "'two' is neither a whole number nor auto"),
        ((*FIT[:4], "-k", "0"), "'-k' / '--components': 0 is not in"),
        ((*FIT[:4], "-k", "9"), "the rows span only 3"),
        ((*FIT, "--subclasses", "0"), "'--subclasses': 0 is not in"),
        ((*FIT, "--solver", "perturbation"), "3 classes."),
        (("select", *FIT[1:4], "-k", "0"), "'-k' / '--count': 0 is not in"),
        (("select", *FIT[1:4], "-k", "9"), "can't select 9 of"),
        ((*FIT[:4], "--ridge", "nan"), "ridge must be"),
        ((*FIT, "--priors", "oak=1"), "differ at 'ash'"),
        ((*FIT, "--priors", "1,1,1"), "sum to 1"),
        ((*FIT, "--priors", "flat"), "balanced, proportional"),
        ((*FIT, "--training", "p.shp"), "--training is for scenes"),
        ((*FIT, "--group", "class"), "different columns"),
        ((*FIT, "--encoding", "latin-99"), "'latin-99' is unknown"),
        ((*FIT, "--separator", "ab"), "--separator must be"),
        ((*FIT, "-o", TABLE), "also an input"),
        ((*FIT, "-o", "nowhere/m.json"), "does not exist"),
        ((*FIT, "-o", "r.html", "--report", "r.html"), "Give two names"),
        ((*FIT, "-o", "predicted.csv"), "-o saves the model"),
        ((*FIT, "--report", "model.json"), "must end in .html"),
        (("fit", "a.dat", "--label", "class"), "a.dat does not exist"),
        (("predict", TABLE, TABLE, "-o", "o.csv"), "a.csv"),
    ],
)
def test_bad_input_gets_one_line(shell, arguments, message):
    assert message in shell.refusal(*arguments)


def test_the_model_never_replaces_a_table(shell):
    Path("b.csv").write_text("kept")
    assert "-o saves the model" in shell.refusal(*FIT, "-o", "b.csv")
    assert Path("b.csv").read_text() == "kept"


def test_a_test_table_needs_no_sheet_group_or_weight(shell):
    rows = [[*row, at // 6, 2] for at, row in enumerate(grid(X, Y))]
    save(Path("a.xlsx"), [[*rows[0][:4], "plot", "w"], *rows[1:]])
    save(Path("t.csv"), grid(*trees(30, seed=1)))
    options = "--sheet", "Sheet", "--group", "plot", "--weight", "w", "--test", "t.csv"
    scores = shell.json("fit", "a.xlsx", *FIT[2:], *options)["held_out"]
    assert np.sum(scores["confusion"]) == 30


def test_a_warning_is_one_line_on_stderr(shell, monkeypatch):
    original = TableSource.dataset

    def dataset(*arguments):
        warnings.warn("mind\nthis", stacklevel=1)
        return original(*arguments)

    monkeypatch.setattr(TableSource, "dataset", dataset)
    shell.json(*FIT)
    assert shell.errors == "warning: mind this\n"


def test_labels_are_printed_as_text(shell):
    labels = ("[red]a[/b]", "\x1b[2Jb", ":smile:")
    save(TABLE, grid(*trees(labels=labels)))
    text = shell(*FIT)
    assert "[red]a[/b]" in text and ":smile:" in text and "\\x1b[2Jb" in text and "\x1b" not in text
    assert set(shell.json(*FIT)["class_counts"]) == set(labels)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(capsys, monkeypatch, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    with printing.progress("[/b] Reading") as update:
        update(1, 2)
    output, errors = capsys.readouterr()
    assert output == "" and ("[/b] Reading" in errors) == terminal


@pytest.mark.parametrize("name", app.commands)
def test_every_help_has_an_example(shell, name):
    assert f"  bayesproj {name} " in shell(name, "--help")


@pytest.mark.parametrize(
    ("arguments", "needless"),
    [(("--help",), {"numpy", "pyarrow", "rich"}), (FIT, {"sklearn", "pandas", "matplotlib"})],
)
def test_start_up_imports_nothing_needless(arguments, needless):
    code = (
        "import sys, bayesproj.cli as c; assert not c.main(); print(*sys.modules, file=sys.stderr)"
    )
    run = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert run.returncode == 0 and not needless & set(run.stderr.split())


@pytest.mark.parametrize("labels", [("1", "2", "10"), ("c1", "c2", "c10"), ("ash", "elm", "Oak")])
def test_bare_priors_are_refused_where_the_order_would_surprise(shell, labels):
    save(TABLE, grid(*trees(labels=labels)))
    assert "Name each class" in shell.refusal(*FIT, "--priors", "0.5,0.3,0.2")
    save(TABLE, grid(*trees(labels=labels[:2])))
    assert shell.json(*FIT, "--priors", "0.7,0.3")["priors"] == {labels[0]: 0.7, labels[1]: 0.3}


@pytest.mark.parametrize(
    ("options", "linear"),
    [
        ((), False),
        (("--subclasses", 2), False),
        (("-k", "auto"), True),
        (("--solver", "auto"), True),
    ],
)
def test_only_an_option_of_the_axes_replaces_the_classifier(shell, monkeypatch, options, linear):
    given = []
    monkeypatch.setattr(training, "train_and_present", lambda make, **_: given.append(make(None)))
    shell(*FIT[:4], *options)
    assert isinstance(given[0], ClassifierSettings) != linear
    assert given[0].warp == (False if linear else "auto")


def test_both_errors_are_printed_where_neighbours_flatter_the_folds(shell):
    rng, runs = np.random.default_rng(0), np.arange(400) // 20
    drifting = rng.normal(size=(20, 12))[runs] + 0.05 * rng.normal(size=(400, 12))
    save(TABLE, grid(drifting, runs % 2, [f"b{n}" for n in range(12)]))
    lines = shell(*FIT).splitlines()
    error = next(line.split()[2] for line in lines if line.startswith("in blocks"))
    assert float(error.rstrip("%")) > 25
    assert any("For new sources" in line and f"expect {error}" in line for line in lines)


@pytest.mark.parametrize("rare", ["ash", "elm"])
def test_the_rarer_of_two_classes_is_positive_unless_another_is_named(shell, rare):
    common = "elm" if rare == "ash" else "ash"
    save(TABLE, grid(X, np.where(Y == "oak", rare, common)))
    scores = shell.json(*FIT, "-o", "m.json")["held_out"]
    assert scores["positive"] == rare and scores["sensitivity"] == scores["recall"][rare]
    named = shell.json("select", *FIT[1:4], "-k", 1, "--positive", common)["lda"]
    assert named["positive"] == common and named["specificity"] == named["recall"][rare]
    assert "must be one of 'ash', 'elm'" in shell.refusal(*FIT, "--positive", "oak")

    # The class that was rarer in training stays positive, however common it is in a test.
    save(TABLE, grid(X, np.where(Y == "oak", common, rare)))
    evaluate = "evaluate", "m.json", *FIT[1:4]
    assert f"recall of '{rare}'" in shell(*evaluate)
    assert f"recall of '{common}'" in shell(*evaluate, "--positive", common)


def test_one_class_is_learnt_from_its_own_rows_and_rejects_others(shell):
    assert "with --positive: 'ash'" in shell.refusal(*FIT[:4], "--one-class")
    assert "takes no option" in shell.refusal(*FIT, "--one-class")
    rows, labels = trees(300)
    save(TABLE, grid(rows + 20 * (labels != "oak")[:, None], labels))
    result = shell.json(*FIT[:4], "--one-class", "--positive", "oak", "-o", "m.json")
    assert result["class_counts"] == {"oak": 100}
    accepted = load("m.json").positional.typicality(rows + 20 * (labels != "oak")[:, None]) > 0.05
    assert accepted[labels == "oak"].mean() > 0.85 and not accepted[labels != "oak"].any()
