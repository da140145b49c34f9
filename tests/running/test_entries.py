"""What the local runtime makes of an entry that a user adds to docker-compose.yml."""

from dataclasses import replace

import pytest

from shop_ops import project, topology
from shop_ops.errors import ShopError
from shop_ops.home import Home
from shop_ops.runtime.local.plans import Planner
from shop_ops.runtime.ports import PortAllocator
from shop_ops.stack import Stack


@pytest.fixture
def add(tmp_path, monkeypatch):
    usual = (project.ROOT / "docker-compose.yml").read_text()

    def add(entry):
        text = usual.replace("\nservices:\n", f"\nservices:\n  {entry}\n")
        (tmp_path / "docker-compose.yml").write_text(text)
        topology.parts.cache_clear()

    monkeypatch.setattr(project, "ROOT", tmp_path)
    monkeypatch.delenv(topology.PROFILES, raising=False)
    add("")
    yield add
    topology.parts.cache_clear()


def plans(home):
    parts, claims = topology.parts().values(), PortAllocator(home)
    claims.assign([f"{p.name}-1:{port}" for p in parts for port in p.ports], (), shop=0)
    claims.release()
    return {part.name: Planner(home).plan(part, f"{part.name}-1") for part in parts}


@pytest.mark.parametrize(
    ("entry", "named"),
    [
        ("<<: *service, command: [node, x.js]", "`node x.js`"),
        ("image: 'node:22', command: node x.js, user: node, environment: [A=1]", "`node x.js`"),
        ("image: memcached, restart: always", "the image memcached"),
        ("build: ./extra, restart: always", "a build of its own"),
        ("<<: *service, entrypoint: [node], command: [python, x.py]", "an entrypoint"),
    ],
)
def test_an_entry_that_needs_its_image_is_refused_before_anything_starts(
    add, tmp_path, entry, named
):
    add(f"extra: {{{entry}}}")
    stack = Stack(Home(tmp_path / "home"))
    with pytest.raises(ShopError, match=f"cannot run `extra` .* {named}"):
        stack.up("local", 0)
    assert not (stack.home.path / "run").exists()
    stack.down()


def test_the_short_forms_mean_what_they_do_to_compose(add, tmp_path, monkeypatch):
    monkeypatch.setenv("REGION", "Dhaka")
    settings = "['A=$REGION ${REGION} ${NOWHERE:-here} $$REGION', REGION, B=x=y]"
    add(
        f"""extra: {{<<: *service, command: "python -m x --name 'a b'", environment: {settings}}}"""
    )
    plan = plans(Home(tmp_path / "home"))["extra"]
    assert plan.arguments[-4:] == ["-m", "x", "--name", "a b"]
    wanted = {"A": "Dhaka Dhaka here $REGION", "REGION": "Dhaka", "B": "x=y"}
    assert wanted.items() <= plan.environment.items()


def test_an_entry_given_twice_is_refused(add):
    add("order: {image: other}")
    with pytest.raises(ShopError, match=r"docker-compose\.yml .* `order` is given twice"):
        topology.parts()


def test_a_new_service_restarts_only_the_monolith_that_must_hold_it(add, tmp_path):
    def monolith():
        part = replace(topology.parts()["gateway"], name=topology.MONOLITH, one_shot=True)
        return Planner(home).plan(part, "monolith-1")

    home = Home(tmp_path / "home")
    before, monolith_before = plans(home), monolith()
    add("rewards: {<<: *service, command: [python, -m, shop_rewards]}")
    after = plans(home)
    assert [name for name in after if not after[name].same_as(before.get(name))] == ["rewards"]
    assert not monolith().same_as(monolith_before)
