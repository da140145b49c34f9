"""Who may use the lab, and what it refuses."""

import gzip

import pytest

from shop_ops.agent import launcher
from shop_ops.agent.process import arguments

KILL = {"action": "kill", "value": "no_such_service"}  # gets a 422 if the guard lets it by
PROTOBUF = {"content-type": "application/x-protobuf"}


def other_sites(stack):
    return [
        {"origin": "https://example.com"},
        {"origin": "null"},
        {"origin": stack.url("shop")},
        {"origin": stack.url("mail")},
        {"sec-fetch-site": "same-site"},
        {"sec-fetch-site": "cross-site"},
        {"host": "rebound.example", "origin": "http://rebound.example"},
        {"host": "localhost.rebound.example:8081"},
    ]


def test_another_site_can_neither_press_a_button_nor_read(stack, lab):
    for headers in other_sites(stack):
        for path in "/api/actions", "/api/replay", "/api/audit":
            assert lab.post(path, json=KILL, headers=headers).status_code == 403, (path, headers)
        for path in "/", "/api/state", "/api/traces", "/api/targets", "/metrics":
            assert lab.get(path, headers=headers).status_code == 403, (path, headers)
    own = {"origin": stack.url("lab"), "sec-fetch-site": "same-origin"}
    assert lab.post("/api/actions", json=KILL, headers=own).status_code == 422


def test_a_form_cannot_press_a_button(lab):
    answer = lab.post("/api/actions", json=KILL, headers={"content-type": "text/plain"})
    assert answer.status_code == 403


def test_a_link_from_elsewhere_opens_the_page(lab):
    headers = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    assert lab.get("/", headers=headers).status_code == 200


def test_only_the_agent_is_given_work(lab):
    for path in "/agent/next", "/agent/done":
        assert lab.post(path, json={}, headers={"authorization": "Bearer no"}).status_code == 401


@pytest.mark.parametrize(
    ("action", "value"),
    [
        ("reset", ""),
        ("kill", "--help"),
        ("kill", "pricing order"),
        ("kill", "pricing\n"),
        ("policy", "deploy/policy/naive.yaml"),
        ("load", "100000"),
        ("heal", "--restock"),
    ],
)
def test_the_lab_and_the_agent_each_refuse_what_is_not_a_listed_action(lab, action, value):
    assert lab.press(action, value).status_code == 422
    with pytest.raises(ValueError, match="not something"):
        arguments(action, value)


def test_a_bad_export_is_refused_with_its_cause(lab):
    def status(content, **headers):
        return lab.post("/v1/traces", content=content, headers=PROTOBUF | headers).status_code

    assert status(b"") == 200
    assert status(b"\xff" * 10) == 400
    assert status(b"", origin="https://example.com") == 403
    assert status(b"{}", **{"content-type": "application/json"}) == 415
    assert status(gzip.compress(bytes(3_000_000)), **{"content-encoding": "gzip"}) == 413
    assert status(b"\xff" * 100_000) == 400, "an export may be larger than a button's JSON"


def test_a_large_json_body_is_refused(lab):
    assert lab.post("/api/actions", json=KILL | {"padding": "x" * 40_000}).status_code == 413


def test_the_agent_is_small_and_listens_on_no_port(stack):
    agent = launcher.running(stack.home)
    assert agent.memory_info().rss < 15 * 2**20
    assert not [each for each in agent.net_connections() if each.status == "LISTEN"]
