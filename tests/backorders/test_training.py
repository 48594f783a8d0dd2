from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from app.backorders import catalogue, sample
from app.backorders.analysis import ANALYSIS
from app.errors import InvalidInput
from tests.support.local import run_task


def test_comes_close_to_the_planted_truth_on_another_erps_table(erp_model, predict):
    new = sample.erp_snapshots(10_000, seed=2)
    probability, actual = predict(erp_model, new.table)["probability"], new.table["Short"]
    assert roc_auc_score(actual, probability) > roc_auc_score(actual, new.chance) - 0.03
    assert np.abs(probability - new.chance).mean() < 0.06


def test_probabilities_are_at_the_real_rate_although_negatives_were_thinned(
    train, predict, monkeypatch
):
    brief = replace(catalogue.ensemble(10**6).recipes[0], rounds=40)
    monkeypatch.setattr(catalogue, "ensemble", lambda rows: catalogue.Learner("brief", [brief], 2))
    model = train(sample.inventory(80_000, seed=1, rate=0.005).table)
    new = sample.inventory(40_000, seed=2, rate=0.005)
    assert model.table("validation")["weight"].to_numpy().max() > 3
    assert predict(model, new.table)["probability"].mean() == pytest.approx(0.005, rel=0.1)


def test_metrics_are_those_of_the_served_model_at_its_threshold(
    inventory, inventory_model, predict
):
    rows = inventory.take(inventory_model.table("test")["row"].to_numpy() - 1)
    answers, actual = predict(inventory_model, rows), rows["went_on_backorder"].to_numpy()
    metrics = inventory_model.result["metrics"]
    assert metrics["roc_auc"] == pytest.approx(roc_auc_score(actual, answers["probability"]))
    assert metrics["recall"] == pytest.approx(answers["backorder"][actual].mean())


def test_test_rows_have_no_say_in_the_model(erp, erp_model, train, predict):
    tested = np.isin(np.arange(len(erp)) + 1, erp_model.table("test")["row"])
    stock = np.where(tested, 7_777, erp["Unrestricted"])
    other = train(erp.set_column(4, "Unrestricted", [stock]), target="Short")
    assert other.result["metrics"] != erp_model.result["metrics"]
    assert other.result["threshold"] == erp_model.result["threshold"]
    assert (predict(other, erp)["probability"] == predict(erp_model, erp)["probability"]).all()


def test_the_thread_count_changes_nothing(erp, erp_model, train, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert train(erp, target="short").result == erp_model.result


def test_parts_that_can_only_be_memorised_earn_no_credit(train):
    random = np.random.default_rng(0)
    part = np.arange(3_000) % 1_000
    table = pa.table(
        {
            "sku": part + 5_000,
            "weight": random.random(1_000)[part],
            "shelf": [f"s{shelf}" for shelf in random.integers(0, 700, 1_000)[part]],
            "went_on_backorder": (random.random(1_000) < 0.3)[part],
        }
    )
    model = train(table)
    assert model.result["validation"]["method"] == "grouped"
    assert model.result["leaderboard"][0]["roc_auc"] < 0.6
    assert any("little better than chance" in note for note in model.notes)


def test_by_time_tests_on_the_latest_rows_and_counts_unlabelled_ones(train):
    table = sample.erp_snapshots(100, weeks=10).table
    short = pa.array(table["Short"].to_numpy(), mask=np.arange(1_000) < 7)
    model = train(table.set_column(10, "Short", short), target="Short", date_column="week")
    validation = model.result["validation"]
    tested = model.table("test")["row"].to_pylist()
    assert tested == list(range(tested[0], 1_001))
    assert str(table["Week"][tested[0] - 1]) == validation["test_from"]
    assert (validation["rows_without_target"], validation["parts"]) == (7, 100)


def test_a_leak_is_named_and_left_out_unless_asked_for(erp, train):
    table = erp.slice(0, 600)
    table = table.append_column("Qty short", [table["Short"].to_numpy() * 12])
    careful = train(table, target="Short")
    assert "Qty short" not in careful.result["columns"]
    assert any("'Qty short'" in note and "allow_leaks" in note for note in careful.notes)
    asked = train(table, target="Short", allow_leaks=["qty short"])
    assert asked.result["importances"][0]["feature"] == "Qty short"
    with pytest.raises(InvalidInput, match="No column is left"):
        train(table.select(["Qty short", "Short"]), target="Short")


def test_the_smallest_table_trains(train):
    labels = np.arange(40) < 20
    table = pa.table(
        {"colour": ["red", "blue", None] * 12 + ["red"] * 4, "went_on_backorder": labels}
    )
    assert train(table).result["metrics"]["rows"] == 8


def test_the_public_data_is_predicted_better_than_by_the_best_peer(train, shared_data, tmp_path):
    model = train(shared_data / "backorders/train.parquet")
    later = {"later": shared_data / "backorders/later_period.csv.gz"}
    found = run_task(ANALYSIS, "evaluate", {"dataset_id": "later"}, later, tmp_path, model).metrics
    assert (found.rows, found.true_positives + found.false_negatives) == (121_038, 1_323)
    # What two minutes of FLAML reach.
    assert found.roc_auc > 0.936
    assert found.pr_auc >= 0.25
    assert found.g_mean >= 0.86
    held_out = model.result["metrics"]
    assert held_out["mean_probability"] == pytest.approx(held_out["base_rate"], rel=0.1)
