"""The OpenAPI document against the service, which holds a model of each kind.

No worker runs, so the jobs that are accepted stay queued and no webhook is ever called.
"""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from app.analyses import PACKAGES, routes
from app.main import create_app
from tests.stored import ARCHIVES, unpack
from tests.support.service import running_service

DOCUMENT = create_app().openapi()
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
schema = schemathesis.openapi.from_dict(DOCUMENT)


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    data_dir, _ = unpack(ARCHIVES[-1], tmp_path_factory.mktemp("stocked"))
    with running_service(data_dir, worker=False) as service:
        service.models = service.client.find("/v1/models")["items"]
        yield service


def aim_at_what_exists(case, service):
    """Random ids find nothing, so half of the cases are given real ones."""
    if case.method == "DELETE" or len(repr((case.body, case.path_parameters))) % 2:
        return
    prefixes = {routes(kind).prefix: kind for kind in PACKAGES}
    kind = next((prefixes[prefix] for prefix in prefixes if case.path.startswith(prefix)), None)
    models = [model for model in service.models if kind in (None, model["kind"])]
    model = service.client.model(models[len(repr(case.path_parameters)) % len(models)]["id"])
    dataset_id = model["params"]["dataset_id"]
    real = {
        "ref": model["id"],
        "name": model["name"],
        "table": model["tables"][0],
        "id": model["job_id"] if case.path.startswith("/v1/jobs") else dataset_id,
    }
    case.path_parameters = {name: real[name] for name in case.path_parameters or {}}
    if isinstance(case.body, dict) and "dataset_id" in case.body:
        case.body["dataset_id"] = dataset_id


@schema.parametrize()
@settings(
    max_examples=20,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
def test_no_answer_is_a_server_error_or_outside_its_schema(case, stocked):
    aim_at_what_exists(case, stocked)
    headers = {"Authorization": f"Bearer {stocked.key}", "Prefer": "wait=0"}

    response = case.call(base_url=stocked.url, headers=headers)

    case.validate_response(response, checks=CHECKS)


def test_every_request_has_an_example():
    for path, operations in DOCUMENT["paths"].items():
        for operation in operations.values():
            for content in operation.get("requestBody", {}).get("content", {}).values():
                name = content["schema"].get("$ref", "").rpartition("/")[2]
                shape = DOCUMENT["components"]["schemas"].get(name, {})
                assert "example" in content or shape.get("examples"), path
