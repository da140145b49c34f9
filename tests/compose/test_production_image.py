"""What `docker build .` makes, as docs/run/kubernetes.md has it, running the whole shop."""

import json
import time

import pytest
import yaml

from shop_chassis.control import FAULT, REGISTRY, REVISION, SWITCHES
from shop_chassis.faults import Fault
from shop_ops import topology
from tests.clients import Shopper, charges, eventually, unique
from tests.compose.plain import Plain

pytestmark = pytest.mark.long

WITHOUT_THE_LAB = [name for name in topology.parts() if name != "lab"]


@pytest.fixture(scope="module")
def image(checkout):
    tag = f"bazarghar:{unique('production')}"
    checkout.run("docker", "build", "--tag", tag, ".")
    yield tag
    checkout.run("docker", "rmi", "--no-prune", tag)


@pytest.fixture(scope="module")
def stack(checkout, image):
    python = [name for name in WITHOUT_THE_LAB if topology.parts()[name].is_python]
    override = {"services": {name: {"image": image} for name in python}}
    (checkout.root / "docker-compose.override.yml").write_text(yaml.dump(override))
    plain = Plain(checkout)
    try:
        plain.up(*WITHOUT_THE_LAB)
        yield plain
    finally:
        plain.compose("down", "--volumes")


def test_it_holds_nothing_that_breaks_or_loads_the_shop(checkout, image):
    def inside(*command):
        return checkout.run("docker", "run", "--rm", "--entrypoint=", image, *command).stdout

    files = inside("find", "/app").lower()
    packages = inside("python", "-m", "pip", "list").lower()
    assert "shop_order/checkout.py" in files
    assert "fastapi" in packages
    for word in "shop_lab", "naive", "locust", "supervisor":
        assert word not in files + packages
    assert inside("id", "-u") == "10000\n"


def test_a_fault_that_is_written_to_redis_does_nothing(stack):
    password = stack.compose("exec", "-T", "order", "cat", "/secrets/order/redis_password")

    def redis(*command):
        cli = "exec", "-T", "-e", f"REDISCLI_AUTH={password}", "redis", "redis-cli"
        return stack.compose(*cli, *command).splitlines()

    now = time.time()
    faults = [
        Fault(target="order", crash_at="before:payment.Charge", since=now),
        Fault(target="inventory", error=True, since=now),
    ]
    for fault in faults:
        redis("HSET", SWITCHES, FAULT.decode() + fault.target, fault.model_dump_json())
    redis("HSET", SWITCHES, REVISION.decode(), "faults")
    eventually(lambda: {json.loads(e)["revision"] for e in redis("HVALS", REGISTRY)} == {"faults"})

    with Shopper(stack) as guest:
        skus = [each["sku"] for each in guest.get("/products").json()["items"]]
        order = guest.buy({next(filter(guest.available, skus)): 1})
    assert charges(stack, order["id"]) == [("succeeded", order["total_minor"])]
    assert stack.compose("logs", "order").count('"started"') == 1
