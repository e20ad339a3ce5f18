"""The rules by which validation chooses, on losses made for the purpose."""

import numpy as np
import pytest
from scipy.special import log_softmax

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.held_out import HeldOut
from bayesproj.validation.ladders import RIDGES, climb, search_shrinkage
from bayesproj.validation.splits import enough_splits, make_splits


def held_out(y, groups=None, costs=None):
    rows = Rows.checked(np.zeros((len(y), 1)), y, None, groups)
    return HeldOut([rows], np.bincount(y) / len(y), costs)


def scores_for(verdicts, m):
    return 20.0 * np.eye(m)[:, verdicts]


def test_the_rule_for_a_size_pairs_the_rows():
    y, errors = np.arange(2_000) % 2, np.zeros((3, 2_000))
    errors[:, :600] = 1
    errors[0, 600:616] = 1  # under an unpaired standard error of 20 rows, but all one way
    errors[1, 600:640], errors[1, :38] = 1, 0
    assert held_out(y).fewest({1: errors[0], 2: errors[1], 3: errors[2]}) == 2


def test_no_choice_gives_up_a_rare_class_for_a_gain_within_chance():
    y = np.repeat([0, 1, 2], [2_000, 2_000, 8])
    keeps, drops = y.copy(), y.copy()
    keeps[:400], drops[200:585], drops[y == 2] = 1, 1, 0
    held = held_out(y)
    keeps, drops = (held.losses(scores_for(verdicts, 3)) for verdicts in (keeps, drops))
    assert held.mean(drops.error) < held.mean(keeps.error)
    assert not held.beats(drops, keeps)
    assert held.fewest({1: drops.error, 2: keeps.error}) == 2


def test_under_costs_the_error_is_the_cost_of_the_cheapest_verdict():
    held = held_out(np.array([0, 1]), costs=np.array([[0.0, 1], [9, 0]]))
    scores = np.log([[0.85, 0.95], [0.15, 0.05]])
    assert held.losses(scores, temperature=1).error.tolist() == [1, 9]


def test_being_less_confident_wins_nothing():
    rng, y = np.random.default_rng(0), np.arange(3_000) % 3
    held, scores = held_out(y), np.eye(3)[:, y] + rng.normal(size=(3, 3_000))
    assert not held.beats(held.losses(2 * scores), held.losses(16 * scores))


def test_the_temperature_is_the_true_one_and_two_wrong_groups_hardly_move_it():
    rng, groups = np.random.default_rng(1), np.arange(3_000) // 100
    y = groups % 3
    logs = log_softmax(2.5 * (2.5 * np.eye(3)[:, y] + rng.normal(size=(3, 3_000))), axis=0)
    assert held_out(y, groups).temperature(4 * logs) == pytest.approx(4, rel=0.3)
    logs[:, groups < 2] = 30 * np.roll(logs[:, groups < 2], 1, axis=0)
    assert held_out(y, groups).temperature(4 * logs) == pytest.approx(4, rel=0.3)


def test_the_correction_removes_the_gain_of_choosing_among_guesses():
    rng, y = np.random.default_rng(2), np.arange(200) % 2
    chosen, corrected = [], []
    for _ in range(20):
        held = held_out(y)
        guesses = [held.losses(scores_for(rng.integers(2, size=200), 2), 1) for _ in range(30)]
        best = min(guesses, key=lambda losses: held.mean(losses.smooth))
        chosen.append(held.mean(best.error))
        corrected.append(held.corrected_error(best))
    assert np.mean(chosen) < 0.44
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.025)


def test_a_climb_outlasts_as_many_failures_as_its_patience():
    heights = {1: 3, 2: 2, 3: 5, 4: 1, 5: 1, 6: 9}
    found = [climb(0, 0, heights, lambda _, r: heights[r], int.__gt__, p)[1] for p in (1, 2, 3)]
    assert found == [1, 3, 6]


def test_the_search_over_shrinkage_finds_the_bottom_of_a_bowl():
    def loss(_, shrinkage):
        return np.log(shrinkage.pooling / 100) ** 2 + np.log(shrinkage.ridge / 0.005) ** 2

    start = Shrinkage(1.0, 0.6)
    found = search_shrinkage(
        loss(None, start), start, loss, lambda a, b, _: a < b, RIDGES, (1, 10, 100, 1e3)
    )
    assert found[1] == (100, 0.005)


@pytest.mark.parametrize(
    ("sizes", "rows_per_group", "n_folds"),
    [((100, 100), 1, 5), ((9_000, 9_000), 1, 1), ((9_000, 20), 1, 3), ((9_000, 9_000), 300, 5)],
)
def test_folds_go_on_until_enough_sources_and_every_class_are_held_out(
    sizes, rows_per_group, n_folds
):
    y = np.repeat([0, 1], sizes)
    groups = np.arange(len(y)) // rows_per_group if rows_per_group > 1 else None
    summary = Summary.of(Rows.checked(np.zeros((len(y), 1)), y, None, groups))
    assert len(enough_splits(make_splits(summary), summary)) == n_folds
