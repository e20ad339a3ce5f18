import json
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from support import ROOT, at_temperature, draw, random_classes

from bayesproj import BayesClassifier, BayesProjection, ClassStatistics, load

FIXTURES = Path(__file__).parent / "fixtures"
VERSION_1 = FIXTURES / "model-v1.json"
VERSION_2 = FIXTURES / "model-v2.json"


@pytest.mark.parametrize(
    "labels",
    [
        ["007", "=1+1", "é<b>"],
        [-5, 0, 70_000],
        [True, False, True],
        [1.0, 2.0, 3.0],
        ["1", "2", "3"],
    ],
)
def test_a_reloaded_model_predicts_exactly_the_same(labels, tmp_path):
    X, y = draw(random_classes(0), 200)
    model = BayesProjection(2, n_subclasses=2, refinement=4).fit(X, np.array(labels)[y])
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    for method in ("predict", "predict_proba", "transform", "typicality"):
        assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X), strict=True)
    assert loaded.record == model.model_.record
    assert loaded.bayes_error_ == model.bayes_error_


def test_the_version_1_model_opens_whole(tmp_path):
    model = load(VERSION_1)
    expected = json.loads((FIXTURES / "model-v1-expected.json").read_text())
    assert_allclose(model.predict_proba(expected["rows"]), expected["probabilities"], atol=1e-12)
    assert_allclose(model.transform(expected["rows"]), expected["axes"], atol=1e-12)
    model.save(tmp_path / "again.json")
    again = load(tmp_path / "again.json")
    assert_array_equal(again.predict_proba(expected["rows"]), model.predict_proba(expected["rows"]))
    assert (again.record, again.features) == (model.record, model.features)


def test_the_version_2_model_opens_whole(tmp_path):
    """The fixture has every stage: a category, gaps, a warp, subclasses, costs and new priors."""
    model = load(VERSION_2)
    expected = json.loads((FIXTURES / "model-v2-expected.json").read_text())
    rows = pd.DataFrame(expected["rows"])
    decisions = model.decide(rows, probabilities=True, typicality=True)
    assert decisions.codes.tolist() == expected["codes"]
    assert_allclose(decisions.probabilities, expected["probabilities"], atol=1e-6)
    assert_allclose(decisions.typicality, expected["typicality"], atol=1e-9)
    model.save(tmp_path / "again.json")
    again = load(tmp_path / "again.json")
    assert_array_equal(again.predict_proba(rows), model.predict_proba(rows))
    assert (again.record, again.features) == (model.record, model.features)


@pytest.mark.parametrize("name", ["model-v3.json", "model-v3-selection.json"])
def test_the_version_3_models_open_whole(name, tmp_path):
    """One has both kinds of member, with costs and new priors. The other has both kinds of step."""
    model = load(FIXTURES / name)
    expected = json.loads((FIXTURES / "model-v3-expected.json").read_text())[name]
    decisions = model.decide(pd.DataFrame(expected["rows"]), probabilities=True, typicality=True)
    assert decisions.codes.tolist() == expected["codes"]
    assert_allclose(decisions.probabilities, expected["probabilities"], atol=1e-5)
    assert_allclose(decisions.typicality, expected["typicality"], atol=1e-6)
    model.save(tmp_path / name)
    assert json.loads((tmp_path / name).read_text()) == json.loads((FIXTURES / name).read_text())


def test_each_step_names_the_inputs_on_which_an_output_depends():
    rng, model = np.random.default_rng(0), load(FIXTURES / "model-v3-selection.json")
    X = rng.uniform(1, 2, (5, model.n_features_in_))
    for step in model.steps:
        moved = [step(X + 0.1 * unit)[:, 0] - step(X)[:, 0] for unit in np.eye(X.shape[1])]
        assert step.inputs_for(np.array([0])).tolist() == np.flatnonzero(np.any(moved, 1)).tolist()


@pytest.mark.parametrize(("n_rows", "n_features"), [(400, 3), (40, 30)])
def test_the_manuals_recipe_gives_the_models_answers(n_rows, n_features, tmp_path):
    recipe = {}
    page = (ROOT / "docs" / "model-file.md").read_text("utf-8")
    exec("".join(re.findall(r"(?m)^(?:import|from|def) .*\n(?:    .*\n)*", page)), recipe)
    X, y = draw(random_classes(0, 3, n_features), n_rows + 20)
    X = np.exp(X)
    model = BayesClassifier(warp=True, n_subclasses=2).fit(X[20:], y[20:]).model_
    model = at_temperature(model, 1.7).with_priors([0.7, 0, 0.3]).model
    model = model.with_costs({(2, 0): 9})
    model.save(tmp_path / "model.json")
    file = json.loads((tmp_path / "model.json").read_text())
    assert file["members"][0]["warp"]
    assert any(file["novelty"]["residual_precisions"]) == (n_features > 3)
    rows = X[:20][(model.columns.limits(X[:20]) == X[:20]).all(axis=1)]
    for name, method in [
        ("probabilities", model.predict_proba),
        ("label", model.predict),
        ("typicality", model.typicality),
    ]:
        assert_allclose([recipe[name](file, x) for x in rows], method(rows), 1e-4, 1e-9)


def test_the_version_1_statistics_open_whole():
    statistics = ClassStatistics.load(FIXTURES / "statistics-v1.json")
    X, y = load_iris(return_X_y=True)
    assert_allclose(statistics.covariances[2], np.cov(X[y == 2].T))


def test_a_loaded_model_matches_columns_by_name():
    model, iris = load(VERSION_1), load_iris(as_frame=True).data
    shuffled = iris[iris.columns[::-1]].assign(note="text")
    assert_array_equal(model.predict(shuffled), model.predict(iris))
    with pytest.raises(ValueError, match="sepal width"):
        model.predict(pd.DataFrame(iris.drop(columns="sepal width (cm)")))


def test_applying_a_model_imports_neither_scikit_learn_nor_scipy():
    program = (
        f"import sys, bayesproj; bayesproj.load({str(VERSION_1)!r}).typicality([[5, 3, 1, 0]]);"
        f"bayesproj.load({str(VERSION_2)!r}).predict([[1, 1, 1, 1, 'north']]);"
        "print({'sklearn', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(version=4), "version 4"),
        (lambda d: d.update(format="other"), "not a bayesproj model"),
        (lambda d: d.pop("centre"), '"centre"'),
        (lambda d: d["components"][0].pop(), '"components"'),
        (lambda d: d["centre"].__setitem__(0, float("nan")), '"centre"'),
        (lambda d: d["centre"].__setitem__(0, "1"), '"centre"'),
        (lambda d: d.update(priors=[2, -1, 0]), "negative"),
        (lambda d: d.update(temperature=0), '"temperature"'),
        (lambda d: d["labels"]["values"].__setitem__(0, 1), '"values"'),
        (lambda d: d["labels"]["values"].reverse(), "sorted"),
        (lambda d: d["gaussians"]["covariances"][1][0].__setitem__(0, -1), "positive definite"),
        (lambda d: d["gaussians"]["owners"].__setitem__(0, 9), "owners"),
        (lambda d: d["features"].update(selected=[7]), '"selected"'),
        (lambda d: d["features"].update(selected=[0]), "leaves out"),
        (lambda d: d.update(record=[]), '"record"'),
        (lambda d: d.update(costs=[[0, 1], [1, 0]]), '"costs"'),
        (lambda d: d.update(calibration_priors=[1, 1, 1]), "sum to 1"),
        (lambda d: d.update(colours=["#fff"]), '"colours"'),
        (lambda d: d["typicality"]["owners"].reverse(), '"owners"'),
        (lambda d: d["typicality"]["classes"].__setitem__(0, 3), '"classes"'),
        (lambda d: d["typicality"]["log_shares"].reverse(), '"log_shares"'),
        (lambda d: d["typicality"]["whiteners"].pop(), '"whiteners"'),
    ],
)
def test_a_damaged_file_is_refused_by_name(change, message, tmp_path):
    document = json.loads((VERSION_1 if "leaves" in message else VERSION_2).read_text())
    change(document)
    (tmp_path / "bad.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=f"bad.json.*{message}"):
        load(tmp_path / "bad.json")


def test_a_truncated_file_and_an_oversized_one_are_refused(tmp_path):
    path = tmp_path / "model.json"
    path.write_bytes(VERSION_1.read_bytes()[:300])
    with pytest.raises(ValueError, match="isn't JSON"):
        load(path)
    with path.open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(ValueError, match="limit"):
        load(path)


@pytest.mark.parametrize(
    "change",
    [
        {"priors": ["a" * 10**5] + [1] * 1500},
        {"labels": {"type": "text", "values": ["a" * 10**5, *(f"b{i:04}" for i in range(1500))]}},
    ],
)
def test_one_long_text_costs_no_more_memory_than_its_length(change, tmp_path):
    (tmp_path / "bad.json").write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    tracemalloc.start()
    with pytest.raises(ValueError, match='"priors"'):
        load(tmp_path / "bad.json")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6
