"""Dask input gives what the same rows give in memory, in one pass, and results stay lazy."""

import os
import subprocess
import sys
from collections import Counter

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, Event, LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold
from support import draw, random_classes

from bayesproj import BayesClassifier, BayesProjection, BayesSelector, ClassStatistics
from bayesproj.statistics.distributed import reduce_rows
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary

NAMES = list("abcde")
PLAIN = {"pooling": 0, "ridge": 0, "refinement": 0}


def table(n_rows):
    X, y = draw(random_classes(3), n_rows)
    rng = np.random.default_rng(0)
    return pd.DataFrame(X + 1000, columns=NAMES).assign(
        label=np.array(["oak", "ash", "elm"])[y],
        weight=rng.integers(0, 4, n_rows),
        plot=rng.integers(0, 30, n_rows),
    )


@pytest.fixture(scope="module")
def small():
    return table(600)


@pytest.fixture(scope="module")
def fitted(small):
    return BayesProjection(2, **PLAIN).fit(small[NAMES], small["label"])


def assert_matches_numpy(statistics, X, y, weights):
    assert_array_equal(statistics.labels, np.unique(y))
    for at, label in enumerate(statistics.labels):
        own, frequencies = X[y == label], weights[y == label]
        assert statistics.counts[at] == frequencies.sum()
        assert_allclose(statistics.means[at], np.average(own, 0, frequencies), rtol=1e-10)
        assert_allclose(statistics.covariances[at], np.cov(own.T, fweights=frequencies), rtol=1e-10)


def never(*_):
    raise AssertionError("something was computed")


@given(cuts=st.lists(st.integers(0, 600), max_size=9), y_chunk=st.sampled_from([None, 70, 600]))
def test_statistics_do_not_depend_on_chunks(small, cuts, y_chunk):
    rows = small.sort_values("label")  # so that chunks lack classes
    X, y, weights = rows[NAMES].to_numpy(), rows["label"].to_numpy(str), rows["weight"].to_numpy()
    chunks = tuple(np.diff([0, *sorted(cuts), 600]).tolist())
    labels = y if y_chunk is None else da.from_array(y, y_chunk)
    statistics = ClassStatistics.from_data(da.from_array(X, (chunks, 2)), labels, weights)
    assert_matches_numpy(statistics, X, y, weights)


def test_a_frame_gives_the_sample_and_statistics_of_the_rows_in_memory():
    rows = table(45_000)
    frame = dd.from_pandas(rows, npartitions=11)
    columns = NAMES, "label", "weight", "plot"
    ours = reduce_rows(Summary.of, *(frame[column] for column in columns))
    theirs = Summary.of(Rows.checked(*(rows[column] for column in columns)))
    assert len(ours.sample) < 21_000
    assert_array_equal(ours.positions, theirs.positions)
    for part in ("X", "y", "weights", "groups", "names"):
        assert_array_equal(getattr(ours.sample, part), getattr(theirs.sample, part))
    assert_matches_numpy(ours.statistics, *(rows[column].to_numpy() for column in columns[:3]))


def test_fit_equals_the_fit_in_memory_with_weights_groups_and_empty_partitions(small):
    frame = dd.from_pandas(small.assign(number=small.index), npartitions=6)
    frame, rows = frame[frame["number"] >= 250], small[250:]
    ours = BayesProjection(2, cv=3).fit(frame[NAMES], frame["label"], rows["weight"], frame["plot"])
    theirs = BayesProjection(2, cv=3).fit(rows[NAMES], rows["label"], rows["weight"], rows["plot"])
    assert_allclose(ours.components_, theirs.components_, rtol=1e-6)
    assert ours.held_out_error_ == theirs.held_out_error_
    assert (ours.feature_names_in_.tolist(), ours.n_features_in_) == (NAMES, 5)


READS = Counter()


def read_part(number):
    READS[number] += 1
    return table(600)[100 * number : 100 * number + 100]


@pytest.mark.parametrize("as_array", [False, True])
def test_fit_reads_each_partition_once(as_array):
    frame = dd.from_map(read_part, range(6), meta=table(9)[:0])
    columns = [frame[column] for column in (NAMES, "plot", "weight")]
    if as_array:
        array = frame[[*NAMES, "plot", "weight"]].to_dask_array(lengths=[100] * 6)
        columns = [array[:, :5], array[:, 5], array[:, 6]]
    READS.clear()
    ClassStatistics.from_data(*columns)
    assert Counter(range(6)) == READS


@pytest.mark.parametrize("method", ["transform", "predict", "predict_proba"])
def test_results_are_lazy_and_right(small, fitted, method):
    rows = small.set_index(small.index * 3)
    expected = getattr(fitted, method)(rows[NAMES])
    array, frame = da.from_array(rows[NAMES].to_numpy(), (250, 2)), dd.from_pandas(rows, 4)
    with dask.config.set(scheduler=never):
        from_array = getattr(fitted, method)(array)
        from_frame = getattr(fitted, method)(frame[NAMES[::-1]])
    assert (from_array.shape, from_array.dtype) == (expected.shape, expected.dtype)
    check = assert_array_equal if method == "predict" else assert_allclose
    check(from_array.compute(), expected)
    check(from_frame.compute().to_numpy(), expected)
    assert from_frame.compute().index.equals(rows.index)


def test_predictions_join_their_frame(small, fitted):
    frame = dd.from_pandas(small, 4)
    frame = frame[frame["a"] > 1001.5]
    joined = frame.assign(guess=fitted.predict(frame)).compute()
    assert joined["guess"].tolist() == fitted.predict(joined[NAMES]).tolist()
    assert fitted.predict_proba(frame).columns.tolist() == ["ash", "elm", "oak"]


def test_a_selector_fits_and_picks_columns_lazily(small):
    frame = dd.from_pandas(small, 4)
    selector = BayesSelector(2).fit(frame[NAMES], frame["label"])
    in_memory = BayesSelector(2).fit(small[NAMES], small["label"])
    with dask.config.set(scheduler=never):
        inputs = frame, da.from_array(small[NAMES].to_numpy(), 100)
        results = [selector.transform(X) for X in inputs]
    for result in results:
        assert_array_equal(result.compute(), in_memory.transform(small[NAMES]))


def test_wrong_columns_are_refused_before_computing(small, fitted):
    with dask.config.set(scheduler=never):
        with pytest.raises(ValueError, match="needs the column 'e'"):
            fitted.predict(dd.from_pandas(small[NAMES[:4]], 2))
        with pytest.raises(ValueError, match="X has 4 features"):
            fitted.transform(da.zeros((10, 4)))


def test_bad_input_names_its_cause(small):
    frame, y = dd.from_pandas(small, 4), small["label"].to_numpy(str)
    X, array = frame[NAMES], da.from_array(small[NAMES].to_numpy(), 100)
    for arguments, message in [
        ((X, np.tile(y, 2)), "y has 1,200 rows, but X has 600"),
        ((X, y[:-1]), "y has 599 rows, but X has more"),
        ((array, da.from_array(y[:-1])), "y has 599 rows, but X has 600"),
        ((X, frame["label"].repartition(npartitions=2)), "y has 2 partitions and X has 4"),
        ((X, frame[["label"]]), "y must have one dimension"),
        ((X, None), "requires y"),
        ((array[:0], y[:0]), "0 rows"),
        ((array[:, 0], y), r"shape \(rows, features\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            BayesProjection().fit(*arguments)
    with pytest.raises(ValueError, match="cv must be None or a number of folds"):
        BayesProjection(cv=KFold()).fit(X, y)


@pytest.mark.parametrize(
    "reorder",
    [
        lambda frame: frame.shuffle("plot", shuffle_method="disk"),
        lambda frame: frame.merge(frame[["plot"]].drop_duplicates().repartition(npartitions=4)),
        lambda frame: frame.set_index("plot", drop=False),
    ],
)
def test_rows_of_a_reordered_frame_are_paired_or_refused(small, reorder):
    frame = reorder(dd.from_pandas(small, 4))
    X, y = frame[NAMES], frame["label"]
    expected = ClassStatistics.from_data(small[NAMES], small["label"])
    assert_allclose(ClassStatistics.from_data(X, y).means, expected.means)
    for pair in (X.to_dask_array(), y.to_dask_array()), (X, y.compute()), (X.to_dask_array(), y):
        with pytest.raises(ValueError, match="different orders"):
            ClassStatistics.from_data(*pair)
    frame = frame.persist()
    arrays = frame[NAMES].to_dask_array(), frame["label"].to_dask_array()
    assert_allclose(ClassStatistics.from_data(*arrays).means, expected.means)


def test_score_and_typicality_match_those_in_memory(small, fitted):
    frame = dd.from_pandas(small, 4)
    assert_allclose(fitted.typicality(frame[NAMES]).compute(), fitted.typicality(small[NAMES]))
    frame = frame.shuffle("plot", shuffle_method="disk")
    assert fitted.score(frame[NAMES], frame["label"], frame["weight"]) == pytest.approx(
        np.average(fitted.predict(small[NAMES]) == small["label"], weights=small["weight"])
    )


def test_the_classifier_takes_partitions_with_gaps_and_categories(small):
    X = small[NAMES].assign(site=np.where(small["plot"] % 3, "north", "south"))
    X = X.assign(a=X["a"].mask(X.index % 9 == 0))
    lazy = dd.from_pandas(X, 3)
    ours, theirs = (BayesClassifier().fit(rows, small["label"]) for rows in (lazy, X))
    assert_allclose(ours.predict_proba(lazy).compute(), theirs.predict_proba(X), atol=1e-6)


def test_dask_is_not_imported_for_other_input():
    code = (
        "import sys, bayesproj; bayesproj.ClassStatistics.from_data([[1], [2]], [0, 1]);"
        "bayesproj.FittedModel; sys.exit('dask' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_cluster_survives_a_worker_killed_midway():
    rows = table(40_000)
    X, y, weights = rows[NAMES].to_numpy(), rows["plot"].to_numpy() % 3, rows["weight"].to_numpy()

    def die_once(block, block_id=None):
        if block_id[0] == 9 and not Event("killed").is_set():
            Event("killed").set()
            os._exit(1)
        return block

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        before = set(client.nthreads())
        array = da.from_array(X, (2500, -1))
        fragile = array.map_blocks(die_once, meta=X[:0])
        model = BayesProjection(2, **PLAIN).fit(fragile, y, weights)
        assert Event("killed").is_set()
        assert len(before - set(client.nthreads())) == 1
        predicted = model.predict(array).compute()
    assert_matches_numpy(model.statistics_, X, y, weights)
    assert_array_equal(predicted, model.predict(X))
