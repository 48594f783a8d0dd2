import pytest

from app.stores import sample
from app.stores.schemas import StoreAssignment
from app.tables import encode
from tests.support.problems import problem

ROUTE = "/v1/store-clusterings"


@pytest.fixture(scope="module")
def served(api, small):
    for name, table in small.datasets("chain-").items():
        api.upload(table, name=name)
    return api.train(ROUTE, sample.request("chain-") | {"name": "chain"})


def test_lines_and_ready_rows_are_assigned(api, served, small):
    expected = api.table("chain", "assignments").select(["store", "cluster", "label"]).to_pylist()
    bodies = [
        {"content": encode(small.sales, "csv"), "headers": {"Content-Type": "text/csv"}},
        {"json": {"records": api.table("chain", "features").to_pylist(), "sticky": True}},
    ]
    for body in bodies:
        results = api.http.post(f"{ROUTE}/chain/assign", **body).json()["results"]
        assert results[0].keys() == StoreAssignment.model_fields.keys()
        assert [{name: row[name] for name in expected[0]} for row in results] == expected


def test_a_dataset_is_scored_store_by_store(api, served):
    job = api.run("/v1/scorings", {"model": "chain", "dataset_id": "chain-sales"})
    assert api.http.get(f"/v1/datasets/{job['output_dataset_id']}").json()["rows"] == 36
    refused = api.http.post("/v1/scorings", json={"model": "chain", "dataset_id": "chain-products"})
    assert "sales lines" in problem(refused, 422)


def test_revision_and_migration(api, served):
    revised = api.train(f"{ROUTE}/chain/revise", {"names": {"1": "Morning rush"}})
    assert "Morning rush" in api.report(revised["id"])
    job = api.run(f"{ROUTE}/chain/migration", {"dataset_id": "chain-sales"})
    assert job["result"]["markets"][0]["migration"] == served["result"]["markets"][0]["migration"]


def test_an_impossible_minimum_is_refused_at_once(api, served):
    answer = api.http.post(ROUTE, json=sample.request("chain-") | {"min_cluster_size": 30})
    assert answer.status_code == 422
    assert "min_cluster_size" in answer.json()["detail"]
