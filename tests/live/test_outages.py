"""The lab outlives what it watches."""

import time

import pytest

from shop_ops.agent import launcher
from tests.clients import eventually


@pytest.mark.long
def test_it_tells_a_frozen_store_from_a_killed_one_and_still_sees_the_services(breakable, lab):
    lab.shows("order", "ready")
    breakable.instances.freeze("redis")
    breakable.instances.kill("mail")
    lab.shows("redis", "frozen")
    assert lab.states("mail") == {"stopped"}
    assert lab.states("order") == {"ready"}
    assert {"redis frozen", "mail down"} <= {mark["text"] for mark in lab.state()["marks"]}


@pytest.mark.long
@pytest.mark.parametrize(("outage", "state"), [("kill", "stopped"), ("freeze", "frozen")])
def test_it_starts_while_both_stores_are_down_and_heals_them(breakable, lab, outage, state):
    for part in "redis", "postgres":
        getattr(breakable.instances, outage)(part)
    breakable.instances.kill("lab")
    breakable.instances.start("lab")
    lab.shows("redis", state)
    lab.shows("postgres", state)
    assert lab.states("order") == {"unknown"}
    assert "Redis does not answer" in lab.press("slow", "pricing").json()["detail"]
    eventually(lambda: "Postgres" in str(lab.state()["audit"]["report"]), within=15)

    eventually(lambda: lab.state()["agent"])
    job = lab.press("heal").json()["job"]
    eventually(lambda: {j["id"]: j["state"] for j in lab.state()["jobs"]}[job] == "done", 60)
    for part in "redis", "postgres", "order", "gateway":
        lab.shows(part, "ready")


@pytest.mark.long
@pytest.mark.parametrize("part", ["pricing", "gateway", "edge", "postgres", "redis"])
def test_a_kill_from_outside_shows_within_two_seconds(breakable, lab, part):
    lab.shows(part, "ready")
    began = time.monotonic()
    breakable.instances.kill(part)
    lab.shows(part, "stopped")
    print(f"{part}: {time.monotonic() - began:.2f} s")
    assert time.monotonic() - began < 2


@pytest.mark.long
def test_a_replica_that_is_scaled_away_leaves_the_map(breakable, lab):
    def replicas():
        return next(len(n["instances"]) for n in lab.state()["nodes"] if n["name"] == "review")

    breakable.instances.scale("review", 2)
    try:
        eventually(lambda: replicas() == 2)
    finally:
        breakable.instances.scale("review", 1)
    eventually(lambda: replicas() == 1)


@pytest.mark.long
def test_without_the_agent_a_button_gives_the_command_and_faults_still_work(breakable, lab):
    launcher.stop(breakable.home)
    try:
        eventually(lambda: not lab.state()["agent"])
        command = lab.press("kill", "pricing").json()["copy"]
        assert command in ("shop kill pricing", "docker compose kill pricing")
        lab.press("fail", "review")
        lab.press("policy", "naive")
        eventually(lambda: (state := lab.state())["faults"] and state["policy"] == "naive")
        lab.press("heal")
        eventually(lambda: not (state := lab.state())["faults"] and state["policy"] == "default")
    finally:
        breakable.up(port=0)
    eventually(lambda: lab.state()["agent"])
