import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesproj import ClassStatistics
from bayesproj.diagnostics.inspection import inspect_dataset, redundant_columns
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary


def summarise(X, y=None, groups=None):
    return Summary.of(Rows.checked(X, np.arange(len(X)) % 2 if y is None else y, groups=groups))


def inspect(dataset):
    sample = dataset.summary.sample
    return inspect_dataset(dataset, sample.names or tuple(map(str, range(sample.X.shape[1]))))


def redundant(source):
    return {column: sources.tolist() for column, sources in redundant_columns(source).items()}


@given(st.integers(0, 10**6))
def test_constants_copies_and_combinations_are_found_in_any_unit(seed):
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.normal(size=(4, 40))
    y = np.arange(40) % 2
    X = np.column_stack([a, np.full(40, 0.1), b, 7 - 2 * a, c, a + c, y, a + 1e-3 * d])
    X *= 10.0 ** rng.uniform(-8, 8, 8)
    expected = {1: [], 3: [0], 5: [0, 4]}
    assert redundant(summarise(X)) == expected
    assert redundant(ClassStatistics.from_data(X, y)) == expected


def test_shares_that_sum_to_one_in_float32():
    X = np.random.default_rng(0).dirichlet(np.ones(4), 100).astype(np.float32)
    assert redundant(summarise(X)) == {3: [0, 1, 2]}


@pytest.mark.parametrize("n_features", [30, 20_000])
def test_wide_data_is_searched_for_copies_only(n_features):
    X = np.random.default_rng(0).normal(size=(30, n_features))
    X[:, 5], X[:, 20], X[:, 29] = X[:, 2], 1 - X[:, 2], X[:, 11] * 1e6
    found = inspect(Dataset(summarise(X)))
    assert found.redundant == {"5": ["2"], "20": ["2"], "29": ["11"]}
    assert "not looked for" in found.notes[0]


def test_each_reason_to_doubt_a_class():
    sizes = {"fine": 60, "few": 20, "flat": 4, "lone": 1, "local": 60}
    y = np.repeat(list(sizes), list(sizes.values()))
    groups = np.where(y == "local", -1, np.arange(len(y)))
    X = np.random.default_rng(0).normal(size=(len(y), 4))
    lost = Skipped(9, "row", "an empty cell", "gone")
    found = inspect(Dataset(summarise(X, y, groups), grouping="site", skipped=(lost,)))
    doubts = {label: "; ".join(reasons) for label, reasons in found.small_classes.items()}
    assert "fine" not in doubts
    assert "under 30 rows" in doubts["few"] and "covariance" not in doubts["few"]
    assert "covariance of 4 features" in doubts["flat"]
    assert "borrows" in doubts["lone"]
    assert doubts["local"] == "1 group: it can't be tested"
    assert doubts["gone"] == "no rows are left"


def test_one_class_of_constants_is_described_rather_than_refused():
    found = inspect(Dataset(summarise(np.ones((5, 2)), np.zeros(5))))
    assert found.constant == ["0", "1"]
    assert "1 class" in found.notes[0]


def test_repeated_rows_and_flat_classes_are_named_among_missing_values_and_categories():
    y = np.repeat(["line", "round", "stuck"], 40)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), columns=["a", "b", "c"])
    frame.insert(0, "soil", np.tile(["clay", "loam", "sand"], 40))
    frame.loc[y == "line", "b"] = 2 * frame.a + 1
    frame.loc[y == "stuck", "c"] = 0.3
    frame["d"] = 5.0
    frame.loc[45, "a"] = np.nan
    frame.iloc[50:53] = frame.iloc[[45, 46, 46]]
    found = inspect(Dataset(summarise(frame, y)))
    assert found.repeated_rows == 3 and found.constant == ["d"] and not found.redundant
    assert found.flat_classes == {"line": [], "stuck": ["c"]}
    assert "Class 'stuck' is flat: it does not vary in 'c'." in found.notes
