"""An input that is unlike the training data is refused, with the facts that show it."""

import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from bayesproj import BayesProjection, UnlikeWarning, load
from bayesproj.model.unlike import check_alike, with_usual_shares

MEANS = np.array(
    [[900, 1200, 1400, 2200, 2900], [250, 450, 300, 3500, 1600], [500, 400, 250, 150, 80]]
)
NAMES = ["blue", "green", "red", "near", "short"]


def pixels(n_rows, seed, classes=(0, 1, 2)):
    rng = np.random.default_rng(seed)
    y = rng.choice(classes, n_rows)
    noise = rng.normal(size=(n_rows, 5)) + rng.normal(size=(n_rows, 1))
    return MEANS[y] + np.array([160, 60, 30])[y, None] * noise, y


def fit(X, y):
    return BayesProjection(2, pooling=0, ridge=0, refinement=0).fit(X, y).model_


MODEL = fit(*pixels(900, 0))
NEW = pixels(1000, 1)[0]


def refusal(X, model=MODEL):
    with pytest.raises(ValueError, match="--any-units") as caught:
        check_alike(model, X, unit="pixel", names=NAMES)
    return str(caught.value)


@pytest.mark.parametrize("classes", [(0, 1, 2), (0,), (2,)])
def test_any_mix_of_the_classes_passes_in_silence(classes):
    assert check_alike(MODEL, pixels(500, 2, classes)[0]) == []


@pytest.mark.parametrize(("scale", "offset"), [(1, 1000), (1e-4, 0), (0.1, 0), (10, 0), (36, 7300)])
@pytest.mark.parametrize("classes", [(0, 1, 2), (1, 1, 1, 2)])
def test_another_scale_or_offset_is_refused_with_both_ranges(scale, offset, classes):
    X = pixels(1000, 1, classes)[0] * scale + offset
    name, *ends = re.search(
        r"'(\w+)' runs from (\S+) to (\S+) \((\S+) to (\S+) in", refusal(X)
    ).groups()
    new, old = X[:, NAMES.index(name)], pixels(900, 0)[0][:, NAMES.index(name)]
    expected = [new.min(), new.max(), old.min(), old.max()]
    assert list(map(float, ends)) == pytest.approx(expected, rel=1e-3)


def test_another_order_of_bands_is_refused():
    refusal(NEW[:, ::-1])


def test_one_column_in_another_unit_is_named_first_but_one_that_is_missing_passes():
    assert "most: 'red' runs from" in refusal(NEW * [1, 1, 1000, 1, 1])
    for code in (np.nan, -9999):
        assert check_alike(MODEL, np.where([0, 0, 1, 0, 0], code, NEW)) == []


def test_a_scale_that_shrinks_every_row_into_a_dark_class_is_refused():
    X, y = pixels(900, 0)
    X[y == 2] -= MEANS[2] - 20
    model = fit(X, y)
    assert np.median(model.typicality(X / 1e4)) > 0.5
    refusal(X / 1e4, model)
    assert check_alike(model, X[y == 2]) == []


def test_insisting_or_having_few_rows_turns_the_refusal_into_a_note():
    for notes in check_alike(MODEL, NEW + 1000, insist=True), check_alike(MODEL, 9 * NEW[:3]):
        assert len(notes) == 1 and "runs from" in notes[0]


def test_a_minority_of_strange_rows_is_noted():
    (note,) = check_alike(MODEL, np.r_[NEW, NEW[:500] + 7000])
    assert re.match(r"3\d\.\d% of the rows sampled are atypical.* 1.0% in the training", note)


def test_a_season_in_which_every_row_is_atypical_is_noted_and_not_refused():
    X, y = pixels(500, 3)
    X += np.array([160, 60, 30])[y, None] * [3, -3, 3, -3, 0]
    assert (MODEL.typicality(X) < 0.01).mean() > 0.9 and (MODEL.predict_codes(X) == y).all()
    assert "atypical" in check_alike(MODEL, X)[0]


def test_two_dozen_rows_get_the_note_only_if_chance_does_not_explain_them():
    typicality = MODEL.typicality(NEW)
    odd, usual = NEW[(typicality > 0.01) & (typicality < 0.1)], NEW[typicality > 0.1]
    assert "(p < 0.1)" in check_alike(MODEL, odd[:24])[0]
    assert check_alike(MODEL, np.r_[odd[:3], usual[:20], NEW[typicality < 0.01][:1]]) == []
    assert check_alike(MODEL, odd[:2]) == []


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_python_answers_for_every_row_and_warns_as_the_commands_do(method):
    with warnings.catch_warnings(action="error"):
        getattr(MODEL, method)(NEW)
    for X, words in (NEW / 10, "unlike the training"), (np.r_[NEW, NEW + 7000, NEW], "atypical"):
        with pytest.warns(UnlikeWarning, match=words):
            assert len(getattr(MODEL, method)(X)) == len(X)


def test_python_warns_of_unknown_levels_unless_training_had_as_many():
    X, y = pixels(900, 0)
    frame = pd.DataFrame(X, columns=NAMES).assign(soil=np.resize(["clay", "loam"], 900))
    frame["farm"] = [f"farm {at}" if at % 4 else "estate" for at in range(900)]
    model = fit(frame, y)
    with warnings.catch_warnings(action="error"):
        model.predict(frame[:60].assign(soil=["sand"] + ["clay"] * 59))
    with pytest.warns(UnlikeWarning, match="100.0% of the rows sampled, 'soil' has a level"):
        model.predict(frame.assign(soil=1))


def test_a_scene_like_the_training_scene_passes_however_little_of_it_was_labelled():
    def mostly_snow(X):
        return np.r_[X[:300], 0.3 * X[300:] + [9000, 8800, 8500, 7000, 500]]

    refusal(mostly_snow(NEW))
    model = with_usual_shares(MODEL, mostly_snow(pixels(1000, 5)[0]))
    assert check_alike(model, mostly_snow(NEW)) == []
    refusal(mostly_snow(NEW) / 1e4, model)


def test_a_version_1_model_refuses_too():
    model, X = load(Path(__file__).parent / "fixtures" / "model-v1.json"), load_iris().data
    assert check_alike(model, X) == []
    assert "runs from 43 to 79 (4.3 to 7.9 in training)" in refusal(10 * X, model)
