import io

import pyarrow.parquet as pq

from app.segmentation.sample import demo, product_master


def test_train_revise_and_assign(api):
    master = product_master(500)
    request = {"dataset_id": api.upload(master)["id"], "name": "segmentation-routes"}
    model = api.train("/v1/segmentations", request)
    assert api.http.delete(f"/v1/datasets/{request['dataset_id']}").is_success

    route = "/v1/segmentations/segmentation-routes"
    assert api.http.post(f"{route}/revise", json={"k": 50}).status_code == 422
    renamed = api.train(f"{route}/revise", {"names": {"1": "Core"}, "promote": True})
    assert renamed["version"] == model["version"] + 1

    answer = api.http.post(f"{route}/assign", json={"records": master.to_pylist()}).json()
    trained = api.table(renamed["id"], "assignments").rename_columns({"sku": "id"})
    assert answer["results"] == trained.to_pylist()
    assert "Core" in trained["label"].to_pylist()


def test_a_dataset_is_scored_as_it_was_trained(api):
    dataset_id = api.upload(product_master(300))["id"]
    model = api.train(
        "/v1/segmentations", demo().request | {"dataset_id": dataset_id, "name": None}
    )
    job = api.run("/v1/scorings", {"model": model["id"], "dataset_id": dataset_id})
    rows = api.http.get(f"/v1/datasets/{job['output_dataset_id']}/rows?format=parquet").content
    trained = api.table(model["id"], "assignments").rename_columns({"sku": "id"})
    assert pq.read_table(io.BytesIO(rows)).to_pylist() == trained.to_pylist()


def test_an_unknown_feature_is_refused_at_once(api):
    request = {"dataset_id": api.upload(product_master(50))["id"], "features": ["colour"]}
    answer = api.http.post("/v1/segmentations", json=request)
    assert answer.status_code == 422
    assert "colour" in answer.json()["detail"]
