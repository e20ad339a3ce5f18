import numpy as np
import pandas as pd
import pytest
import spectral
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2, norm
from sklearn.datasets import load_iris
from support import draw, random_classes

from bayesproj import ClassStatistics, GaussianClasses, separability
from bayesproj.diagnostics.pair_validation import simulated_rows

TEXTBOOK = [
    "bhattacharyya",
    "mean_part",
    "covariance_part",
    "jeffries_matusita",
    "transformed_divergence",
    "bayes_error",
]
IRIS = load_iris(return_X_y=True)


def table(*arguments, **options):
    pairs = pd.DataFrame(separability(*arguments, **options))
    return pairs.set_index(["class_a", "class_b"]).sort_index()


def noise(n_rows, n_features, seed=0):
    X = np.random.default_rng(seed).normal(size=(n_rows, n_features))
    return X, np.arange(n_rows) * 2 // n_rows


def test_equal_covariances_match_closed_forms():
    (pair,) = separability(GaussianClasses([[0, 0], [3, 4]], [4 * np.eye(2)] * 2, [0.9, 0.1]))
    squared = 25 / 4
    assert pair.bhattacharyya == pytest.approx(squared / 8) == pair.mean_part
    assert pair.covariance_part == pytest.approx(0)
    assert pair.jeffries_matusita == pytest.approx(2 * (1 - np.exp(-squared / 8)))
    assert pair.transformed_divergence == pytest.approx(2 * (1 - np.exp(-squared / 8)))
    assert pair.bayes_error == pytest.approx(norm.sf(1.25)) == pair.held_out_error
    assert pair.verdict == "moderately separable"


def test_equal_means_match_closed_forms():
    n, ratio = 6, 4.0
    (pair,) = separability(GaussianClasses(np.zeros((2, n)), [np.eye(n), ratio * np.eye(n)]))
    assert pair.covariance_part == pytest.approx(n / 2 * np.log((1 + ratio) / 2 / ratio**0.5))
    divergence = n / 2 * (ratio + 1 / ratio - 2)
    assert pair.transformed_divergence == pytest.approx(2 * (1 - np.exp(-divergence / 8)))
    edge = n * np.log(ratio) / (1 - 1 / ratio)
    assert pair.bayes_error == pytest.approx((chi2.sf(edge, n) + chi2.cdf(edge / ratio, n)) / 2)


def test_bhattacharyya_matches_spectral_python():
    X, y = draw(random_classes(1, 4, 6), 800)
    classes = spectral.create_training_classes(X[:, None], y[:, None] + 1, calc_stats=True)
    for pair in separability(X, y):
        assert pair.bhattacharyya == pytest.approx(
            spectral.bdist(classes[pair.class_a + 1], classes[pair.class_b + 1])
        )


def test_two_hundred_bands_stay_finite_in_any_unit():
    X, y = noise(600, 200)
    wide, narrow = table(X * 300, y), table(X * 0.01, y)
    assert np.isfinite(wide[TEXTBOOK].to_numpy()).all()
    pd.testing.assert_frame_equal(wide, narrow)


@given(st.integers(0, 10**6))
def test_units_and_offsets_change_nothing(seed):
    X, y = draw(random_classes(seed, 3, 4), 120, seed)
    units = 10.0 ** np.random.default_rng(seed).uniform(-8, 8, 4)
    pd.testing.assert_frame_equal(table((X + 1e3) * units, y), table(X, y))


@pytest.mark.parametrize("seed", range(5))
def test_two_samples_of_one_gaussian_are_not_separable(seed):
    X, y = noise(200, 50, seed)
    for (pair,) in (separability(X, y), separability(ClassStatistics.from_data(X, y))):
        assert pair.jeffries_matusita > 1.95
        assert pair.held_out_error >= 0.4
        assert pair.verdict == "not separable"


@pytest.mark.parametrize("gap", [0.0, 0.6])
def test_held_out_error_nears_the_true_error_with_many_rows(gap):
    truth = random_classes(3, 3, 4, gap)
    found = table(*draw(truth, 6000))
    miss = (found.held_out_error - table(truth).bayes_error).abs()
    assert (miss < 3 * found.standard_error).all()


def test_covariance_differences_are_seen_among_many_features():
    X, y = noise(1600, 300)
    X[y == 1, :5] *= 4
    assert separability(X, y)[0].held_out_error < 0.15


def test_groups_expose_classes_that_differ_only_by_field():
    rng = np.random.default_rng(0)
    fields = np.arange(600) // 25
    X = 3 * rng.normal(size=(24, 30))[fields] + rng.normal(size=(600, 30))
    assert separability(X, fields % 2)[0].verdict == "well separable"
    (pair,) = separability(X, fields % 2, groups=fields)
    assert pair.verdict == "not separable" and pair.standard_error > 0.05


def test_pairs_come_worst_first_with_labels_as_given():
    names = np.array(["007", "=1+1", "NA"])
    pairs = separability(pd.DataFrame(IRIS[0]), names[IRIS[1]])
    assert pairs[0][:2] == ("=1+1", "NA")
    errors = [pair.held_out_error for pair in pairs]
    assert errors == sorted(errors, reverse=True)


def test_redundant_columns_leave_the_textbook_values_alone():
    X, y = IRIS
    padded = np.column_stack([np.full(150, 0.1), X, X[:, 0], -X.sum(axis=1)])
    for source in ((padded, y), (ClassStatistics.from_data(padded, y),)):
        pd.testing.assert_frame_equal(table(*source)[TEXTBOOK], table(X, y)[TEXTBOOK])


def test_a_singular_class_empties_only_its_own_textbook_values():
    X, y = IRIS[0].copy(), IRIS[1]
    X[y == 0, 1] = 3.3
    found = table(X, y)
    assert found.loc[0, TEXTBOOK].isna().all(axis=None)
    assert found.loc[1, TEXTBOOK].notna().all(axis=None)
    assert (found.verdict[0] == "well separable").all()


def test_a_class_of_one_row_is_untested_and_last():
    X, y = np.vstack([IRIS[0], [1, 2, 3, 4]]), np.append(IRIS[1], -1)
    for pairs in (separability(X, y), separability(ClassStatistics.from_data(X, y))):
        assert [pair.verdict == "untested" for pair in pairs] == [False] * 3 + [True] * 3
    assert separability([[0.0], [1.0]], ["a", "b"])[0].verdict == "untested"


def test_a_handful_of_rows_proves_nothing():
    (pair,) = separability([[0.0], [0.1], [5.0], [5.2]], [0, 0, 1, 1])
    assert (pair.held_out_error, pair.verdict) == (0, "too few samples to tell")


def test_a_feature_constant_within_each_class_separates():
    X, y = noise(80, 3)
    assert separability(np.column_stack([X, y]), y)[0].held_out_error == 0
    assert separability(y[:, None], y)[0].held_out_error == 0


def test_gaps_and_categories_are_features():
    X, y = noise(400, 2)
    frame = pd.DataFrame(X + y[:, None]).mask(np.random.default_rng(1).random(X.shape) < 0.1)
    assert separability(frame, y)[0].held_out_error == pytest.approx(0.26, abs=0.05)
    frame["soil"] = np.array(["clay", "loam", "sand", "peat"])[2 * y + np.arange(400) % 2]
    assert separability(frame, y)[0].held_out_error == 0


def test_rows_entered_twice_do_not_flatter():
    X, y = noise(60, 40)
    (once,), (twice,) = separability(X, y), separability(np.vstack([X, X]), np.tile(y, 2))
    assert twice[:5] == once[:5] and twice.verdict == "not separable"


def test_a_few_groups_with_no_mistakes_leave_some_doubt():
    X, y = noise(600, 2)
    (pair,) = separability(X + 20 * y[:, None], y, groups=np.arange(600) // 60)
    assert pair.held_out_error == 0 and 0.08 < pair.standard_error < 0.2


def test_wide_data_is_validated():
    X, y = noise(30, 1841)
    assert separability(X, y)[0].verdict == "not separable"
    X[y == 1, :300] += 1.5
    (pair,) = separability(X, y)
    assert pair.verdict == "well separable" and np.isnan(pair.bhattacharyya)


def test_weights_are_frequencies_in_the_textbook_values():
    X, y = IRIS
    weights = np.arange(150) % 3
    repeated = table(X.repeat(weights, axis=0), y.repeat(weights))
    pd.testing.assert_frame_equal(table(X, y, sample_weight=weights)[TEXTBOOK], repeated[TEXTBOOK])


@pytest.mark.parametrize("n_rows", [12, 90])
def test_simulated_rows_have_exactly_the_statistics(n_rows):
    statistics = ClassStatistics.from_data(*noise(n_rows, 8))
    again = ClassStatistics.from_rows(simulated_rows(statistics, 0))
    np.testing.assert_allclose(again.means, statistics.means, atol=1e-9)
    np.testing.assert_allclose(again.scatters, statistics.scatters, atol=1e-9)


def test_more_rows_than_the_sample_holds():
    X, y = noise(50_000, 3)
    X[y == 1, 0] += 2
    for (pair,) in (separability(X, y), separability(ClassStatistics.from_data(X, y))):
        assert pair.held_out_error == pytest.approx(norm.sf(1), abs=0.01)
        assert pair.bayes_error == pytest.approx(norm.sf(1), abs=0.005)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((IRIS[0],), "need their labels"),
        ((IRIS[0], np.zeros(150)), "1 class"),
        ((IRIS[0], IRIS[0][:, 0]), "continuous"),
        ((np.ones((150, 2)), IRIS[1]), "constant"),
        ((np.eye(1200, 2), np.arange(1200) // 2), "600 classes"),
        ((IRIS[0], np.arange(150)), "an ID column"),
        ((random_classes(0), [0, 1, 2]), "go with rows"),
        ((GaussianClasses(np.eye(3), [np.eye(3)] * 3, owners=[0, 0, 1]),), "one Gaussian"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        separability(*arguments)
