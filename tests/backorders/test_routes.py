import csv
import io

import pyarrow as pa
import pytest

from app.backorders.schemas import EXAMPLE_RECORD, BackorderEvaluation, BackorderPrediction
from app.tables import encode, to_records

PREFIX = "/v1/backorder-models"


@pytest.fixture(scope="module")
def dataset(api, erp):
    return api.upload(erp)["id"]


@pytest.fixture(scope="module")
def model(api, dataset):
    return api.train(PREFIX, {"dataset_id": dataset, "target": "Short", "name": "shortages"})


def test_json_files_and_a_job_agree(api, model, dataset, erp):
    url, rows = f"{PREFIX}/shortages/predict", erp.slice(0, 30).drop_columns("Week")
    results = api.http.post(url, json={"records": to_records(rows)}).json()["results"]
    assert [result["id"] for result in results] == rows["Material"].to_pylist()
    for format in ("csv", "parquet"):
        assert api.http.post(url, content=encode(rows, format)).json()["results"] == results
    job = api.run("/v1/scorings", {"model": model["id"], "dataset_id": dataset})
    scored = api.http.get(f"/v1/datasets/{job['output_dataset_id']}/rows?format=csv").text
    first = next(csv.DictReader(io.StringIO(scored)))
    assert float(first["probability"]) == pytest.approx(results[0]["probability"])


def test_reasons_come_as_json_and_in_a_table(api, model, erp):
    url, body = f"{PREFIX}/{model['id']}/predict?explain=true", encode(erp.slice(0, 2), "csv")
    results = api.http.post(url, content=body).json()["results"]
    assert len(BackorderPrediction(**results[0]).reasons) == 5
    table = api.http.post(url, content=body, headers={"Accept": "text/csv"}).text
    assert (
        results[0]["reasons"][0]["feature"] in next(csv.DictReader(io.StringIO(table)))["reasons"]
    )


def test_a_revision_is_a_new_version_that_is_not_live_yet(api, model):
    revised = api.train(f"{PREFIX}/shortages/revise", {"costs": {"miss": 9, "false_alarm": 1}})
    assert (revised["version"], revised["result"]["threshold"]) == (2, 0.1)
    assert api.http.get("/v1/models/shortages").json()["id"] == model["id"]


def test_an_evaluation_is_the_jobs_result(api, model, dataset):
    job = api.run(f"{PREFIX}/{model['id']}/evaluate", {"dataset_id": dataset})
    assert BackorderEvaluation(**job["result"]).metrics.rows == 2_000


def test_bad_input_is_a_422(api, model):
    one_class = api.upload(pa.table({"stock": [4, 9, 2], "went_on_backorder": ["No"] * 3}))
    refused = api.http.post(PREFIX, json={"dataset_id": one_class["id"]})
    assert refused.status_code == 422
    assert "0 positive rows" in refused.json()["detail"]
    refused = api.http.post(f"{PREFIX}/shortages/predict", json={"records": [EXAMPLE_RECORD]})
    assert refused.status_code == 422
    assert "'Unrestricted'" in refused.json()["detail"]
