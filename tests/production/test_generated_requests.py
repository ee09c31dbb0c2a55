"""Requests that schemathesis makes up from the OpenAPI document, valid and not, never get a 5xx."""

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.servers import created, free_port

EXAMPLES = 8


def test_no_request_gets_a_5xx(cluster, client):
    asset = client.register(code_length=64)
    copy = client.issue(asset, ["ana"])[0]
    trace, campaign = client.trace(asset, copy["codeword"].encode()), client.campaign([asset])
    real = {
        "assets": asset,
        "copies": copy,
        "traces": trace,
        "campaigns": campaign,
        "links": client.link(copy),
    }
    scopes = client.get("/v1/me").json()["scopes"]
    key = created(client.post("/v1/keys", json={"name": "made up", "scopes": scopes}))["key"]
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    answers = []

    def send(case, is_about_a_real_one):
        if is_about_a_real_one and "{id}" in case.path and (resource := real.get(case.path.split("/")[2])):
            case.path_parameters = {**case.path_parameters, "id": resource["id"]}
        if case.path == "/v1/webhooks" and case.method == "POST":
            case.body = {"url": f"http://127.0.0.1:{free_port()}/"}  # a made-up host would be looked up
        answer = case.call(
            base_url=str(client.base_url), headers={"Authorization": f"Bearer {key}"}, proxies={"http": ""}
        )
        assert answer.status_code < 500, answer.text
        answers.append(answer.status_code)

    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in operations:
        cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])
        quick = settings(
            max_examples=EXAMPLES,
            derandomize=True,
            database=None,
            phases=[Phase.generate],
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        quick(given(cases, st.booleans())(lambda case, real: send(case, real)))()
    assert len(operations) > 50
    assert {200, 201, 404, 422} <= set(answers)
