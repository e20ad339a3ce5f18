"""The sampled error: its standard error, its limits and its points."""

import numpy as np
import pytest
from gaussian_support import pair_errors, with_noise_features
from scipy.stats import norm
from support import random_classes
from threadpoolctl import threadpool_limits

from bayesproj import GaussianClasses, bayes_error
from bayesproj.criteria.sampling import stratified_lattices


@pytest.mark.parametrize(("gap", "low", "high"), [(1, 0.1, 1), (7, 1e-4, 1e-2), (20, 1e-60, 1e-8)])
def test_two_standard_errors_cover_the_truth(gap, low, high):
    plane = random_classes(8, 4, 2, gap)
    truth = bayes_error(plane, rtol=1e-5).value
    assert low < truth < high
    classes = with_noise_features(plane, 5)
    found = [bayes_error(classes, rtol=2e-2, random_state=seed) for seed in range(200)]
    misses = np.array([(each.value - truth) / each.standard_error for each in found])
    assert np.mean(np.abs(misses) <= 2) >= 0.9
    assert abs(misses.mean()) < 0.3
    if truth > 0.1:  # for rare errors it also allows for overlaps not yet seen, and is cautious
        assert misses.std() > 0.6


def test_rare_errors_where_the_sum_over_pairs_is_far_off():
    # Two overlapping subclasses face each neighbour, so that three Gaussians meet at each boundary.
    means = [[-14], [-0.1], [0.1], [14.2]]
    line = GaussianClasses(means, [[[1]], [[1.1]], [[0.9]], [[1]]], owners=[0, 1, 1, 2])
    truth, classes = bayes_error(line).value, with_noise_features(line, 4)
    assert 1.05 * truth < pair_errors(line).sum() < 1e-8
    found = [bayes_error(classes, rtol=2e-2, random_state=seed) for seed in range(200)]
    assert np.mean([abs(each.value - truth) <= 2 * each.standard_error for each in found]) >= 0.9


def test_an_unmet_tolerance_is_reported():
    found = bayes_error(random_classes(0, 4, 4), rtol=1e-7, max_points=20_000)
    assert not found.converged
    assert found.n_points <= 20_000
    assert 1e-7 < found.standard_error / found.value < 1e-2


def test_the_seed_alone_decides_the_result():
    classes = random_classes(0, 12, 6)
    with threadpool_limits(1):
        first = bayes_error(classes, max_points=2**17)
    with threadpool_limits(2):
        assert bayes_error(classes, max_points=2**17) == first
    assert bayes_error(classes, max_points=2**17, random_state=1).value != first.value


@pytest.mark.parametrize("gap", [2.0, 12.0])
def test_more_classes_than_points_in_a_replicate(gap):
    # On a cubic grid each coordinate is decided alone, so the error has a closed form.
    side = 7
    means = gap * np.indices((side,) * 3).reshape(3, -1).T
    wrong = 2 * (side - 1) / side * norm.sf(gap / 2)
    found = bayes_error(GaussianClasses(means, [np.eye(3)] * side**3), rtol=2e-2)
    assert found.converged
    assert found.value == pytest.approx(-np.expm1(3 * np.log1p(-wrong)), rel=2e-2, abs=0)


def test_lattice_points_are_normal_and_more_even_than_chance():
    blocks = stratified_lattices(np.zeros(1), (50, 1024, 5), 1, np.random.default_rng(0))
    points = np.concatenate([block.normal_points(5) for block in blocks])
    misses = points @ points.mT / 1024 - np.eye(5)
    assert np.abs(misses.mean(axis=0)).max() < 0.005
    assert misses.std() < 0.3 / np.sqrt(1024)
