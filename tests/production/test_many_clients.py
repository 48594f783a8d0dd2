from concurrent.futures import ThreadPoolExecutor

from tests.support.backends import PATIENT_TOYS
from tests.support.service import running_service

CLIENTS, ROUNDS = 32, 3


def test_32_clients_on_sqlite_are_all_served(tmp_path):
    def use(number):
        """The client raises at any answer but a 2xx."""
        client, scores = service.client, []
        for _ in range(ROUNDS):
            dataset = client.upload(f"x\n{number}\n".encode())
            request = {"dataset_id": dataset["id"], "name": "shared", "promote": True}
            model = client.run("/v1/toys", request)["model_id"]
            for ref in ("shared", model):
                answer = client.request(
                    "POST", f"/v1/toys/{ref}/score", json={"records": [{"x": 1}]}
                )
            scores.append(answer.json()["results"][0]["score"])
            client.request("DELETE", f"/v1/datasets/{dataset['id']}")
        return scores

    with running_service(tmp_path / "data", PATIENT_TOYS) as service:
        with ThreadPoolExecutor(CLIENTS) as pool:
            scores = list(pool.map(use, range(CLIENTS)))

        assert scores == [[number + 1] * ROUNDS for number in range(CLIENTS)]
        assert service.client.model("shared")["version"] == CLIENTS * ROUNDS
        assert '"level": "WARNING"' not in service.log()
        assert '"level": "ERROR"' not in service.log()
