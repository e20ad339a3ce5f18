import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneOut, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import draw, random_classes, shared_table

from bayesproj import BayesSelector, load

IRIS = load_iris(return_X_y=True)


def planted(n_rows=600, n_features=12, seed=0):
    """Column 2 differs in mean, 5 in variance, and 7 and 9 only in how they correlate."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n_rows, n_features)), np.arange(n_rows) % 2
    X[:, 2] += 1.5 * y
    X[:, 5] *= 1 + 1.5 * y
    X[:, 9] = 0.6 * X[:, 9] + 0.8 * X[:, 7] * (2 * y - 1)
    return X, y


def chosen(selector):
    return selector.get_support(indices=True).tolist()


@parametrize_with_checks([BayesSelector()])
def test_common_checks(estimator, check):
    check(estimator)


def test_it_finds_features_that_matter_only_together():
    assert chosen(BayesSelector(4).fit(*planted())) == [2, 5, 7, 9]


def test_auto_stops_at_the_features_that_matter():
    X, y = planted(2000, 30)
    X[:, 7] += y
    selector = BayesSelector().fit(X, y)
    assert chosen(selector) == [2, 5, 7, 9]
    curve = selector.error_by_dimension_
    assert [point.size for point in curve] == list(range(1, 11))
    assert selector.held_out_error_ == pytest.approx(curve[3].error, abs=0.005)
    assert len(selector.model_.gaussians.means) == 2


def test_wide_noise_flatters_neither_the_held_out_error_nor_the_probabilities():
    X, y = np.random.default_rng(0).normal(size=(60, 1841)), np.arange(60) % 2
    selector = BayesSelector(3).fit(X, y)
    assert selector.score(X, y) > 0.75 and selector.held_out_error_ > 0.35
    assert np.median(selector.predict_proba(X).max(axis=1)) < 0.65


def test_choosing_the_size_does_not_flatter_the_held_out_error():
    reported, least = [], []
    for seed in range(6):
        X = np.random.default_rng(seed).normal(size=(100, 8))
        selector = BayesSelector().fit(X, np.arange(100) % 2)
        curve = {point.size: point.error for point in selector.error_by_dimension_}
        reported.append(selector.held_out_error_)
        least.append(curve[selector.n_features_to_select_])
    assert np.mean(reported) > max(np.mean(least) + 0.005, 0.46)


def test_a_few_of_twenty_thousand_features():
    X, y = planted(200, 20_000)
    assert {2, 5} <= set(chosen(BayesSelector(3, cv=2).fit(X, y)))


def test_two_hundred_classes():
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 200
    X = rng.normal(size=(3000, 8))
    X[:, [1, 6]] += 20 * rng.normal(size=(200, 2))[y]
    assert chosen(BayesSelector(2).fit(X, y)) == [1, 6]


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_units_and_offsets_change_nothing(seed):
    X, y = draw(random_classes(seed, 3, 6), 150, seed)
    other = (X + 1e4) * 10.0 ** np.random.default_rng(seed).uniform(-8, 8, 6)
    plain, scaled = BayesSelector(3).fit(X, y), BayesSelector(3).fit(other, y)
    assert chosen(plain) == chosen(scaled)
    np.testing.assert_allclose(plain.predict_proba(X), scaled.predict_proba(other), atol=1e-5)


@pytest.mark.parametrize(
    "convert",
    [lambda X: X + 1e9, lambda X: X.astype(np.uint8), lambda X: (X + 9900).astype(np.float32)],
)
def test_offsets_and_narrow_types(convert):
    X, y = (IRIS[0] * 10).round(), IRIS[1]
    expected = BayesSelector(2).fit(X, y).predict(X)
    assert (BayesSelector(2).fit(convert(X), y).predict(convert(X)) == expected).all()


def test_copies_are_near_equivalents_and_constants_are_passed_over():
    X, y = planted()
    X = np.column_stack([X, 1e6 * X[:, 2] + 3, np.ones(len(X))])
    selector = BayesSelector(4).fit(X, y)
    assert {choice.column: choice.equivalents for choice in selector.choices_} == {
        2: (12,),
        5: (),
        7: (),
        9: (),
    }
    worth = [choice.worth for choice in selector.choices_]
    assert worth == sorted(worth, reverse=True) and worth[-1] > 0


def test_a_feature_constant_within_each_class_is_chosen():
    X, y = planted(100)
    X[:, 4] = y
    selector = BayesSelector().fit(X, y)
    assert chosen(selector) == [4] and selector.score(X, y) == 1


def test_required_and_ruled_out_features_by_name_or_number():
    X, y = planted()
    frame = pd.DataFrame(X, columns=list("abcdefghijkl"))
    assert chosen(BayesSelector(4, include="a", exclude=[2]).fit(frame, y)) == [0, 5, 7, 9]
    assert chosen(BayesSelector(2, include=np.array([3, 1])).fit(X, y)) == [1, 3]


def test_the_worst_pair_objective_serves_two_rare_classes():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [900, 50, 50])
    X = rng.normal(size=(1000, 2)) + np.array([[0, 0], [8, 2], [8, -2]])[y]
    X[:, 0] += 0.5 * (y == 2)
    assert chosen(BayesSelector(1).fit(X, y)) == [0]
    selector = BayesSelector(1, objective="worst_pair").fit(X, y)
    assert chosen(selector) == [1]
    assert selector.error_by_dimension_[0].error == pytest.approx(0.16, abs=0.07)


def test_priors_decide_which_classes_matter():
    y = np.arange(600) % 3
    X = np.random.default_rng(0).normal(size=(600, 2)) + np.array([[0, 0], [4, 0], [0, 4]])[y]
    assert chosen(BayesSelector(1, priors={0: 0.5, 1: 0.45, 2: 0.05}).fit(X, y)) == [0]
    selector = BayesSelector(1, priors=[0.5, 0, 0.5]).fit(X, y)
    assert chosen(selector) == [1] and 1 not in selector.predict(X)


@pytest.mark.parametrize("cv", [None, GroupKFold(4)])
def test_groups_keep_out_features_that_only_identify_a_field(cv):
    rng = np.random.default_rng(1)
    fields = np.arange(800) // 100
    y = fields % 2
    marks = np.array([0, 0.9, 0, -0.9, 0, 2, 0.45, -2])[fields] + 0.01 * rng.normal(size=800)
    X = np.column_stack([marks, rng.normal(size=800) + 2.8 * y])
    assert chosen(BayesSelector(1).fit(X, y)) == [0]
    assert chosen(BayesSelector(1, cv=cv).fit(X, y, groups=fields)) == [1]


def test_classes_that_cannot_be_held_out_are_still_served():
    X, y = planted(200)
    with pytest.warns(UserWarning, match="within one group"):
        selector, automatic = (BayesSelector(n).fit(X, y, groups=y) for n in (4, "auto"))
    assert selector.held_out_error_ is None and selector.score(X, y) > 0.85
    assert automatic.score(X, y) > 0.7
    with pytest.warns(UserWarning, match="Class 7 has one row"):
        selector = BayesSelector(2).fit(np.vstack([X, np.full(12, 30)]), np.append(y, 7))
    assert selector.predict(np.full((1, 12), 30)) == [7]


def test_leave_one_out():
    X, y = IRIS[0][::4], IRIS[1][::4]
    assert BayesSelector(1, cv=LeaveOneOut()).fit(X, y).held_out_error_ < 0.15


def test_the_classifier_comes_from_all_rows_of_a_large_input():
    X, y = draw(random_classes(0, 2, 5), 60_000)
    selector = BayesSelector(2).fit(X, y)
    kept = selector.transform(X)
    np.testing.assert_allclose(selector.model_.gaussians.means[1], kept[y == 1].mean(axis=0))
    peer = QuadraticDiscriminantAnalysis().fit(kept, y)
    assert selector.score(X, y) == pytest.approx(peer.score(kept, y), abs=0.002)
    assert selector.held_out_error_ == pytest.approx(1 - peer.score(kept, y), abs=0.02)


def test_a_splitter_keeps_rows_outside_the_sample_from_training():
    """The second period swaps the classes, so a model of the first alone is wrong on it."""
    y, late = np.arange(120_000) % 2, np.arange(120_000) >= 30_000
    X = np.random.default_rng(0).normal(size=(len(y), 1)) + 6.0 * (y ^ late)[:, None]
    selector = BayesSelector(1, n_subclasses=1, cv=PredefinedSplit(late - 1)).fit(X, y)
    assert selector.held_out_error_ > 0.99


def test_classes_of_several_clumps_get_subclasses(tmp_path):
    rng = np.random.default_rng(0)
    clumps = np.arange(4000) % 4
    X, y = rng.normal(size=(4000, 3)), clumps % 2
    X[:, 1] += 6 * clumps
    training, testing = (X[:800], y[:800]), (X[800:], y[800:])
    single, mixed = (BayesSelector(1, n_subclasses=n).fit(*training) for n in (1, "auto"))
    assert chosen(single) == chosen(mixed) == [1]
    assert single.held_out_error_ > 0.3 and single.score(*testing) < 0.7
    assert mixed.held_out_error_ < 0.02 and mixed.score(*testing) > 0.98
    mixed.save(tmp_path / "model.json")
    assert (load(tmp_path / "model.json").narrowed().predict(X[:, [1]]) == mixed.predict(X)).all()
    assert len(BayesSelector(1, n_subclasses=3).fit(*training).model_.gaussians.means) == 6


@pytest.mark.parametrize("size", ["auto", 3])
def test_the_order_of_columns_does_not_choose_among_bands_that_all_separate(size):
    rng = np.random.default_rng(0)
    y = np.arange(45) % 3
    X = (rng.normal(size=(45, 300)) + 30 * rng.normal(size=(3, 300))[y]).cumsum(axis=1)
    frame = pd.DataFrame(np.hstack([X, X[:, :150]])).add_prefix("band")
    orders = frame.columns, frame.columns[::-1], rng.permutation(frame.columns)
    found = [BayesSelector(size).fit(frame[order], y) for order in orders]
    assert len({frozenset(selector.get_feature_names_out()) for selector in found}) == 1
    assert size != "auto" or found[0].n_features_to_select_ == 1


def test_a_rare_class_far_from_the_rest_keeps_its_band():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [12_000, 8_000, 12])
    X = rng.normal(size=(len(y), 14)) + 0.3 * (y == 1)[:, None]
    X[:, 13] = rng.normal(size=len(y)) + 10 * (y == 2)
    selector = BayesSelector(n_subclasses=1).fit(X, y)
    assert 13 in chosen(selector) and (selector.predict(X[y == 2]) == 2).all()


def test_frequencies_tell_sound_bands_from_lucky_ones():
    X, y = planted(300, 200)
    X[:, 0] = X[:, 2] + 0.02 * X[:, 0]
    *sound, lucky = BayesSelector(3).fit(np.delete(X, [7, 9], axis=1), y).choices_
    assert [choice.frequency for choice in sound] == [1, 1]
    assert lucky.frequency <= 0.6


def test_a_band_that_is_mostly_missing_gets_no_credit_for_what_fills_it():
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 2
    X = rng.normal(size=(3000, 6)) + y[:, None]
    X[:, 0] += 0.5 * y
    X[:, 5] = np.where(rng.random(3000) < 0.7, np.nan, X[:, :5].sum(axis=1))
    assert chosen(BayesSelector(1).fit(X, y)) == [0]
    forced = BayesSelector(1, include=5).fit(X, y)
    assert forced.held_out_error_ == pytest.approx(1 - forced.score(X, y), abs=0.03)


def test_a_category_of_two_levels_can_be_chosen_and_one_of_several_is_named():
    X, y = planted(300)
    frame = pd.DataFrame({"noise": X[:, 0], "wet": np.where(y ^ (X[:, 1] > 1.5), "yes", "no")})
    frame["soil"] = np.array(["clay", "loam", "sand"])[np.arange(300) % 3]
    with pytest.warns(UserWarning, match="Not considered: 'soil'"):
        selector = BayesSelector(1).set_output(transform="pandas").fit(frame, y)
    assert selector.transform(frame).equals(frame[["wet"]]) and selector.score(frame, y) > 0.9


@pytest.mark.parametrize("given", [pd, pl])
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_numbers_keep_their_type_beside_a_text_column(given, output):
    X, y = planted(200)
    wet = np.where(y ^ (X[:, 1] > 1), "yes", "no")
    frame = given.DataFrame({"noise": X[:, 0], "signal": X[:, 2], "wet": wet})
    alone, both = (
        BayesSelector(size, include="signal").set_output(transform=output).fit_transform(frame, y)
        for size in (1, 2)
    )
    assert np.asarray(alone).dtype == np.float64
    if output != "default":
        assert type(both).__module__.startswith(output) and list(both["wet"]) == list(wet)
        assert both["signal"].to_numpy().dtype == np.float64


def peaks(n_rows=900):
    """Two broad, weak peaks under noise, which no single band can average away."""
    y, X = np.arange(n_rows) % 3, np.random.default_rng(0).normal(size=(n_rows, 120))
    X[:, 23:35] += 1.0 * (y == 1)[:, None]
    X[:, 81:93] += 1.0 * (y == 2)[:, None]
    return X, y


@pytest.mark.parametrize("size", [2, "auto"])
def test_runs_of_bands_find_broad_weak_peaks(size, tmp_path):
    X, y = peaks()
    selector = BayesSelector(size, width=12).fit(X[:450], y[:450])
    starts = sorted(choice.column for choice in selector.choices_)
    assert starts == pytest.approx([23, 81], abs=1)
    assert chosen(selector) == [start + at for start in starts for at in range(12)]
    assert [(c.width, c.frequency, c.equivalents) for c in selector.choices_] == [(12, 1, ())] * 2
    error = 1 - selector.score(X[450:], y[450:])
    assert error < 0.1 and selector.held_out_error_ == pytest.approx(error, abs=0.04)
    selector.save(tmp_path / "model.json")
    assert (load(tmp_path / "model.json").transform(X) == selector.transform(X)).all()


def test_a_run_is_found_by_its_shape_under_a_drifting_baseline():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    X = rng.normal(size=(300, 100)) + 100 * rng.normal(size=(300, 1))
    X[:, 40:50] += np.outer(y, np.linspace(-2, 2, 10))
    selector = BayesSelector(1, width=10).fit(X, y)
    assert selector.choices_[0].column == pytest.approx(40, abs=2)
    assert selector.held_out_error_ < 0.1


def test_runs_hold_required_bands_avoid_others_and_can_fill_the_spectrum():
    X, y = peaks(150)
    found = chosen(BayesSelector(2, width=12, include=[60, 62], exclude=28).fit(X, y))
    assert len(found) == 24 and {60, 62} <= set(found) and 28 not in found
    assert chosen(BayesSelector(4, width=10).fit(X[:, :40], y)) == list(range(40))


def test_costs_choose_the_band_and_the_labels():
    y = np.arange(3000) % 3
    X = np.random.default_rng(0).normal(size=(3000, 2)) + np.array([[0, 0], [6, 0], [0, 3]])[y]
    costs = np.array([[0, 1, 1], [1, 0, 1], [40, 40, 0]])
    assert chosen(BayesSelector(1).fit(X, y)) == [0]
    selector = BayesSelector(
        1, costs=10 - 9 * np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1]]) - np.eye(3)
    )
    assert chosen(selector.fit(X, y)) == [1]
    selector = BayesSelector(2, costs=costs).fit(X, y)
    mean_cost = costs[y, selector.predict(X)].mean()
    assert mean_cost < 0.3 * costs[y, BayesSelector(2).fit(X, y).predict(X)].mean()
    assert selector.held_out_error_ == pytest.approx(mean_cost, rel=0.25)


def test_a_saved_selection_is_an_ordinary_model(tmp_path):
    X, y = planted()
    selector = BayesSelector(3).fit(X, y)
    selector.save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert list(model.selected) == chosen(selector)
    assert (model.transform(X) == selector.transform(X)).all()
    assert (model.predict_proba(X) == selector.predict_proba(X)).all()
    assert (model.narrowed().predict(selector.transform(X)) == selector.predict(X)).all()


def test_data_frames_pipelines_and_grid_search():
    X, y = load_iris(return_X_y=True, as_frame=True)
    selector = BayesSelector(2).set_output(transform="pandas").fit(X, y)
    pd.testing.assert_frame_equal(selector.transform(X), X[selector.get_feature_names_out()])
    with pytest.raises(ValueError, match="feature names"):
        selector.predict(X.rename(columns=str.upper))
    pipeline = make_pipeline(BayesSelector(), QuadraticDiscriminantAnalysis())
    search = GridSearchCV(pipeline, {"bayesselector__n_features_to_select": [1, 2]}, cv=2)
    assert search.fit(X, y).best_score_ > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_features_to_select": 0}, "from 1 up"),
        ({"n_features_to_select": 0.5}, "whole number"),
        ({"n_features_to_select": 4, "exclude": 0}, "3 are neither constant nor ruled out"),
        ({"exclude": range(4)}, "0 are neither"),
        ({"n_features_to_select": 1, "include": [0, 1]}, "2 features are required"),
        ({"include": [1], "exclude": [1]}, "both required and ruled out"),
        ({"include": ["petal"]}, "'petal', which is not a feature"),
        ({"exclude": [4]}, "from 0 to 3"),
        ({"include": [True, False]}, "not a feature"),
        ({"objective": "best"}, "worst_pair"),
        ({"n_subclasses": 0}, "n_subclasses"),
        ({"width": 0}, "width must be a whole number"),
        ({"width": 5}, "1 runs of 5 of n_features=4"),
        ({"n_features_to_select": 2, "width": 3}, "2 runs of 3"),
        ({"width": 2, "include": 0, "exclude": 1}, "in no run of 2"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        BayesSelector(**options).fit(*IRIS)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_beyond_float64_are_refused(unit):
    with pytest.raises(ValueError, match=r"too (large|small) to square"):
        BayesSelector(2).fit(IRIS[0] * unit, IRIS[1])


def test_an_id_column_as_the_label_is_refused():
    with pytest.raises(ValueError, match="an ID column"):
        BayesSelector(2).fit(IRIS[0], np.arange(150))


def test_five_bands_of_indian_pines():
    X, y, X_test, y_test = shared_table("indian_pines")
    assert 1 - BayesSelector(5, n_subclasses=1).fit(X, y).score(X_test, y_test) < 0.288
