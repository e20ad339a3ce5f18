"""The additive member: its gradient, its features, its rows, and what it learns."""

import io
import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

import bayesproj
from bayesproj import BayesClassifier
from bayesproj.additive import training
from bayesproj.additive.curves import fit_basis
from bayesproj.additive.fit import fit_additive, large_model, small_model, validate_additive
from bayesproj.additive.training import AdditiveLoss, _weighted_batches
from bayesproj.model.additive_member import AdditiveMember
from bayesproj.projection.problem import Problem
from bayesproj.statistics import summary as summaries
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.workflow import fitting


def loans(n, seed=0):
    """A rule of thresholds and levels with 2% of labels flipped, and a column with blanks."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.lognormal(size=(n, 4)), columns=["debt", "income", "age", "noise"])
    X["region"] = pd.Categorical(rng.choice(["north", "south", "west"], n))
    y = ((X.debt > 2) & (X.income < 1.5)) | ((X.age < 0.5) & (X.region == "west"))
    X.loc[rng.random(n) < 0.1, "noise"] = np.nan
    return X, y.to_numpy() ^ (rng.random(n) < 0.02)


def problem_of(rows, priors=None, n_batches=1):
    batches = [rows.take(part) for part in np.array_split(np.arange(len(rows)), n_batches)]
    return Problem.of(Summary.of_batches(batches).rereading(lambda: batches), priors, None)


@pytest.fixture(scope="module")
def model():
    return BayesClassifier().fit(*loans(1500)).model_


def test_the_gradient_matches_differences():
    rng, rows = np.random.default_rng(0), Rows.checked(*loans(40))
    basis = fit_basis(rows, 3)
    features = basis.curves.features(basis.curves.cells(rows.X)).astype(float)
    loss, codes = AdditiveLoss(basis, 2, 3, 4, 2), rng.integers(3, size=40)
    point, row_weights = rng.normal(0, 0.5, loss.size), rng.random((2, 40))

    def value(point):
        axes, gates, means, offsets = loss.split(point)
        scaled = np.exp(gates)[:, basis.curves.sources, None] * basis.units[:, None] * features
        scores = logsumexp((means @ axes @ scaled + offsets).reshape(2, 3, 2, 40), axis=2)
        return (row_weights * (logsumexp(scores, axis=1) - scores[:, codes, range(40)])).sum()

    slope = np.empty(loss.size)
    loss.gradient(loss.split(point), features, codes, row_weights, loss.split(slope))
    differences = [(value(point + h) - value(point - h)) / 2e-6 for h in 1e-6 * np.eye(loss.size)]
    assert slope == pytest.approx(differences, abs=1e-6)


@given(st.integers(-100, 100), st.floats(-1e3, 1e3), st.integers(0, 99))
def test_features_are_centred_bounded_and_free_of_units(power, shift, seed):
    X = np.random.default_rng(seed).lognormal(size=(60, 2)).round(1)

    def features(X):
        basis = fit_basis(Rows.checked(X, np.arange(60) % 2), 4)
        far = np.r_[X, [[1e140, -1e140], [np.nan, np.nan]]]
        return basis.units[:, None] * basis.curves.features(basis.curves.cells(far))

    plain = features(X)
    assert features((X + shift) * 10.0**power) == pytest.approx(plain, abs=1e-4)
    assert features(-X)[:, :60] == pytest.approx(plain[:, :60], abs=1e-4)
    assert plain[:, :60].mean(axis=1) == pytest.approx(0, abs=1e-5)
    assert np.abs(plain).max() < 4 and not plain[:, -1].any()


def test_a_far_value_does_not_count_as_a_missing_one():
    X = np.r_[np.arange(50.0), [np.nan] * 10][:, None]
    curves = fit_basis(Rows.checked(X, np.arange(60) % 2), 4).curves
    assert curves.cells(np.array([[1e9], [np.nan]]))[1].tolist() == [0, 1]


def test_shuffling_gives_every_row_once_a_pass_however_the_rows_came(monkeypatch):
    monkeypatch.setattr(training, "PILE_BYTES", 1000)
    table, orders = np.c_[np.arange(600.0), -np.arange(600.0)], []
    for n_batches in 1, 7:
        rows = training.Shuffler(io.BytesIO(), *table.shape, seed=3)
        for batch in np.array_split(table, n_batches):
            rows.add(batch)
        orders.append(np.concatenate(list(islice(rows.blocks(50), 24))))
    assert np.array_equal(*orders)
    for one_pass in np.split(orders[0], 2):
        assert np.array_equal(one_pass[one_pass[:, 0].argsort()], table)
        assert abs(np.corrcoef(one_pass[:, 0], range(600))[0, 1]) < 0.15


def test_thresholds_and_levels_are_learnt_and_the_held_out_error_is_true(model):
    X, y = loans(10_000, seed=1)
    error = np.mean(model.predict(X) != y)
    assert isinstance(model.ensemble.members[1], AdditiveMember)
    assert error < 0.045
    assert model.held_out_error_ == pytest.approx(error, abs=0.015)


def test_the_file_keeps_every_probability_and_refuses_damage(model, tmp_path):
    model.save(path := tmp_path / "model.json")
    X = loans(300, seed=1)[0]
    assert np.array_equal(bayesproj.load(path).predict_proba(X), model.predict_proba(X))
    content = json.loads(path.read_text())
    content["members"][1]["curves"]["sources"][0] = 99
    path.write_text(json.dumps(content))
    with pytest.raises(ValueError, match='damaged: "sources"'):
        bayesproj.load(path)


def test_a_refit_with_the_chosen_parameters_gives_the_same_member(model):
    rows = Rows.checked(*loans(1500))
    again = fitting.refit(Summary.of(rows), model).ensemble.members[1]
    ours, theirs = (
        softmax(one.scores(rows.X), axis=0) for one in (model.ensemble.members[1], again)
    )
    assert np.abs(ours - theirs).mean() < 0.005


@pytest.mark.parametrize("column", ["size", "kind"])
def test_a_row_without_its_one_telling_cell_gets_a_hesitant_answer(column):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    telling = {"size": rng.normal(10 * y), "kind": pd.Categorical(np.array(["a", "b"])[y])}
    X = pd.DataFrame(rng.normal(size=(200, 5))).add_prefix("x").assign(it=telling[column])
    rows = Rows.checked(X, y)
    member = fit_additive(problem_of(rows), small_model(200, 6, 2)._replace(n_steps=200))
    assert softmax(member.scores(rows.X), axis=0).max(axis=0).mean() > 0.95
    rows.X[:, -1] = np.nan if column == "size" else 12345  # an unseen level
    assert softmax(member.scores(rows.X), axis=0).max() < 0.8


def test_priors_and_weights_both_move_the_odds():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 1)), np.arange(2000) % 2
    parameters = small_model(2000, 1, 2)._replace(n_steps=150)
    for problem in (
        problem_of(Rows.checked(X, y), priors=[0.2, 0.8]),
        problem_of(Rows.checked(X, y, sample_weight=1 + 3 * y)),
    ):
        shares = softmax(fit_additive(problem, parameters).scores(X), axis=0)
        assert shares[1].mean() == pytest.approx(0.8, abs=0.03)


def test_rows_outside_the_sample_train_the_member_whatever_their_order(monkeypatch):
    monkeypatch.setattr(summaries, "SAMPLE_ROWS", 300)
    X = np.random.default_rng(0).uniform(-1, 1, (12_000, 2))
    y = np.sin(9 * X[:, 0]) * np.sin(9 * X[:, 1]) > 0
    rows = Rows.checked(X[:10_000], y[:10_000]).take(np.argsort(y[:10_000]))
    parameters, errors = large_model(10_000, 2, 2)._replace(most_steps=400), []
    for every_row in True, False:
        problem = problem_of(rows, n_batches=3)
        sized = parameters._replace(every_row=every_row)
        member, _ = validate_additive(problem, sized, problem.held_out().first_fold())
        errors.append(np.mean(member.scores(X[10_000:]).argmax(axis=0) != y[10_000:]))
    assert errors[0] < min(0.04, errors[1] / 2)


def test_a_fold_trains_on_no_row_of_the_groups_that_it_tests(monkeypatch):
    monkeypatch.setattr(summaries, "SAMPLE_ROWS", 300)
    rows = Rows.checked(*loans(3000))
    problem = problem_of(replace(rows, groups=np.arange(3000) // 60), n_batches=3)
    split, n_rows = problem.splits[0], 0
    tested = problem.summary.sample.groups[split.test]
    for batch, (fold, final) in _weighted_batches(problem, [split]):
        assert np.array_equal(fold == 0, np.isin(batch.groups, tested))
        n_rows += np.count_nonzero(final)
    assert n_rows == 3000


def test_a_size_that_the_user_fixes_keeps_one_member():
    assert len(BayesClassifier(n_subclasses=1).fit(*loans(300)).model_.ensemble.members) == 1
