"""Tables with gaps, categories, wild values and strangers, through `fit` and `predict`."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_support import QUICK

import bayesproj

FIT = ("fit", "a.csv", "--label", "class", *QUICK, "-o", "m.json")
PREDICT = ("predict", "m.json", "new.csv", "-o", "out.csv")


def plants(n_rows=240, seed=0):
    """Height tells the shrubs from the rest, and only the leaf tells herbs from ferns."""
    rng, codes = np.random.default_rng(seed), np.arange(n_rows) % 3
    frame = pd.DataFrame(20 + rng.normal(size=(n_rows, 3)), columns=["height", "mass", "tilt"])
    frame["height"] += 8 * (codes == 2)
    leaf = np.where(codes == 2, rng.integers(2, size=n_rows), codes)
    frame["leaf"] = np.array(["broad", "frond"])[leaf]
    return frame.round(3).assign(**{"class": np.array(["herb", "fern", "shrub"])[codes]})


@pytest.fixture(scope="module")
def model():
    X = plants()
    y = X.pop("class")
    return bayesproj.BayesProjection(2, pooling=0, ridge=0.001, refinement=0).fit(X, y)


@pytest.fixture
def predicted(shell, model):
    """A function from new rows to their output and the record."""
    model.save("m.json")

    def predict(frame, *options):
        frame.to_csv("new.csv", index=False)
        record = shell.json(*PREDICT, *options)
        return pd.read_csv("out.csv"), record

    return predict


def test_untidy_rows_train_and_are_named(shell):
    frame = plants()
    frame.loc[::7, "mass"], frame.loc[8, "tilt"], frame.loc[::50, "height"] = np.nan, -9999, 21.5
    frame.to_csv("a.csv", index=False)
    found = shell.json(*FIT, "--nodata", 21.5)
    assert found["features"] == ["height", "mass", "tilt", "leaf"]
    assert sum(found["class_counts"].values()) == 240 and found["held_out_error"] < 0.05
    assert any("(-9999) in 'tilt'; rows: 10" in note for note in found["notes"])
    model = bayesproj.load("m.json")
    np.testing.assert_array_equal(
        model.predict_proba(frame), model.predict_proba(frame.replace(21.5, np.nan))
    )


def test_missing_values_and_new_levels_get_labels(predicted):
    new = plants(30, 1)
    new.loc[0, "mass"], new.loc[1, "tilt"], new.loc[2, "leaf"] = np.nan, -9999, "needle"
    new.loc[3, "height"], new.loc[4, "height":"leaf"] = np.nan, None
    out, record = predicted(new, "--probabilities")
    assert out["predicted"].drop([3, 4]).tolist() == new["class"].drop([3, 4]).tolist()
    # Of the broad-leaved, a third are shrubs.
    assert out["probability_shrub"][3] == pytest.approx(1 / 3, abs=0.2)
    assert out.loc[4, "predicted":].isna().all() and record["left_empty"][0]["count"] == 1
    assert "'tilt'" in record["notes"][0] and "'needle'" in record["notes"][1]
    assert bayesproj.load("m.json").predict(new[:4]).tolist() == out["predicted"][:4].tolist()


def test_strangers_get_no_label_unless_asked(predicted):
    new = plants(300, 1)
    new.loc[0, "mass":"tilt"] = 38
    out, record = predicted(new, "--typicality")
    assert np.flatnonzero(out["predicted"].isna()).tolist() == [0]
    assert "--reject none" in record["left_empty"][0]["cause"]
    assert predicted(new, "--reject", "none")[0]["predicted"].notna().all()
    rejected = predicted(new, "--reject", 0.2)[0]["predicted"].isna()
    assert rejected.equals(out["typicality"] < 0.2) and 0.1 < rejected.mean() < 0.3


def test_another_unit_is_refused_before_writing(predicted, shell, tmp_path):
    new = plants(60, 1)
    new[["height", "mass", "tilt"]] *= 10
    new.to_csv("new.csv", index=False)
    assert "in training)" in shell.refusal(*PREDICT)
    assert "--any-units" in shell.refusal("transform", *PREDICT[1:])
    assert not (tmp_path / "out.csv").exists()
    assert len(predicted(new, "--any-units")[0]) == 60


def test_a_group_gets_one_verdict_from_all_its_rows(predicted):
    new = plants(9, 1).assign(pot=["a", "b", "c"] * 3)
    new.loc[0, "leaf"], new.loc[8, "pot"] = "frond", None
    out, _ = predicted(new, "--group", "pot", "--confidence")
    assert out["predicted"][0] == "fern"
    assert out["group_predicted"][:8].tolist() == new["class"][:8].tolist()
    assert out["group_confidence"][0] == pytest.approx(2 / 3, abs=0.05)
    assert pd.isna(out["group_predicted"][8])


def test_evaluate_finds_the_groups_too(predicted, shell):
    plants(60, 1).assign(plant_id=np.arange(60) % 12).to_csv("new.csv", index=False)
    assert (
        "'plant_id'"
        in str(shell.json("evaluate", "m.json", "new.csv", "--label", "class")) + shell.errors
    )


def test_geoparquet_stays_geoparquet(predicted, shell):
    def write(path, crs):
        geo = {"primary_column": "geometry", "columns": {"geometry": {"crs": crs, "bbox": [0] * 4}}}
        table = pa.table(plants(30, 1).assign(geometry=b"\x01\x01"))
        pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), path)
        return geo

    geo, command = (
        write("a.parquet", "one"),
        ("predict", "m.json", "-o", "out.parquet", "a.parquet"),
    )
    shell(*command)
    assert json.loads(pq.read_schema("out.parquet").metadata[b"geo"]) == geo
    write("b.parquet", "one")
    shell(*command, "b.parquet")
    assert b"bbox" not in pq.read_schema("out.parquet").metadata[b"geo"]
    write("b.parquet", "another")
    assert "differ in CRS" in shell.refusal(*command, "b.parquet")


def test_evaluate_refuses_another_unit_and_counts_outliers(predicted, shell):
    new, command = plants(60, 1), ("evaluate", "m.json", "new.csv", "--label", "class")
    new.assign(mass=new["mass"] * 1000).to_csv("new.csv", index=False)
    assert "'mass' runs from" in shell.refusal(*command)
    shell(*command, "--any-units")
    assert "60 outliers in 'mass'" in shell.errors


def test_a_feature_may_name_the_groups(predicted):
    out, _ = predicted(plants(9, 1).assign(tilt=[19, 20, 21] * 3), "--group", "tilt")
    assert out["group_predicted"].tolist() == out["class"].tolist()


def test_the_model_remembers_a_word_that_means_a_missing_value(shell):
    frame = plants().astype({"mass": str})
    frame.loc[5, "mass"] = frame.loc[6, "leaf"] = "n.r."
    frame.to_csv("a.csv", index=False)
    shell(*FIT, "--nodata", "-1,n.r.")
    notes = " ".join(shell.json("predict", "m.json", "a.csv", "-o", "out.csv")["notes"])
    assert "2 cells" in notes and "n.r." not in notes


def test_a_one_class_model_leaves_outliers_empty(shell):
    frame = plants().drop(columns="class")
    model = bayesproj.BayesOneClass(0.1).fit(frame)
    model.save("m.json")
    frame.to_csv("new.csv", index=False)
    record = shell.json("predict", "m.json", "new.csv", "-o", "out.csv")
    assert (pd.read_csv("out.csv")["predicted"].isna() == (model.predict(frame) == -1)).all()
    assert "typicality below 0.1" in record["left_empty"][0]["cause"]
