"""Calls between modules, through the facade. No process is started."""

import asyncio
import time
from types import SimpleNamespace

import pytest
import yaml

from shop.pricing.v1 import pricing_pb2 as pb
from shop_chassis import deadline
from shop_chassis.errors import Denied, Invalid, Unavailable
from shop_chassis.faults import Fault, Faults
from shop_chassis.rpc_server import RpcServer
from shop_ops import policies, project, topology
from shop_ops.monolith.module import Module
from shop_pricing.domain import Unquotable
from tests.clients import free_ports
from tests.contracts import wiring


class Pricing:
    """Serves every method with whatever the test sets as `handle`."""

    def __getattr__(self, _method):
        return lambda request: self.handle(request)


@pytest.fixture
async def shop():
    with wiring.host() as host:
        modules = {}
        for name in "pricing", "gateway", "review":
            modules[name] = Module(name, host, modules)
        host.pricing = Pricing()
        modules["pricing"].serve(pb, host.pricing, allow={"gateway": ["ListCoupons"]})
        host.health.started = True

        def call(caller="gateway"):
            kinds = pb.ListCouponsRequest, pb.ListCouponsResponse
            return modules[caller].connect(pb).single("ListCoupons", *kinds)(kinds[0]())

        host.call, host.modules = call, modules
        yield host


async def test_a_module_may_call_only_what_it_is_allowed(shop):
    with pytest.raises(Denied, match="review may not call"):
        await shop.call("review")


async def test_a_refusal_arrives_as_it_would_over_the_network(shop):
    async def refuse(_request):
        raise Unquotable("no", "No.")

    shop.pricing.handle = refuse
    with pytest.raises(Invalid) as refusal:
        await shop.call()
    assert (type(refusal.value), refusal.value.cause) == (Invalid, "no")


async def test_a_bug_in_one_module_is_an_outage_to_its_caller(shop):
    shop.pricing.handle = lambda _request: 1 / 0
    with pytest.raises(Unavailable, match="internal error"):
        await shop.call()


async def test_a_caller_gives_up_without_cancelling_the_handler(shop):
    carry_on, time_left = asyncio.Event(), asyncio.Future()

    async def slow(_request):
        await carry_on.wait()
        time_left.set_result(deadline.remaining())
        return pb.ListCouponsResponse()

    shop.pricing.handle = slow
    with pytest.raises(Unavailable, match="timed out"):
        await shop.call()
    carry_on.set()
    assert await asyncio.wait_for(time_left, 5) < 0.01


async def test_a_fault_strikes_its_own_module_alone(shop):
    async def answer(_request):
        return pb.ListCouponsResponse(next_cursor="more")

    shop.pricing.handle = answer
    shop.control.faults.active.append(Fault(target="catalog", error=True, since=time.time()))
    assert (await shop.call()).next_cursor == "more"
    shop.control.faults.active.append(Fault(target="pricing", error=True, since=time.time()))
    with pytest.raises(Unavailable, match="injected fault"):
        await shop.call()


@pytest.mark.parametrize("trouble", ["raises", "does not answer"])
async def test_a_broken_extracted_service_is_ejected_until_it_is_mended(shop, trouble):
    async def answer(side):
        return pb.ListCouponsResponse(next_cursor=side)

    shop.pricing.handle = lambda _request: answer("inside")
    outside, address = Pricing(), f"127.0.0.1:{free_ports(1)[0]}"
    faults = Faults("pricing", "pricing-1")
    control = SimpleNamespace(policy=shop.control.policy, faults=faults)
    server = RpcServer("pricing", control, lambda: True)
    server.add(pb, outside, {"gateway": ["ListCoupons"]})
    await server.start(address, shop.modules["pricing"].certificate)
    rules = {"extracted": 1, "backoff": "0ms", "timeout": "10s", "try_timeout": "5s"}
    changes = {f"calls.gateway.pricing.{name}": value for name, value in rules.items()}
    shop.control.policy = policies.load(policies.changed(policies.default(), changes))
    shop.control.addresses["pricing"] = [address]
    shop.modules["gateway"].connect(pb)
    facade = shop.modules["gateway"].peers["pricing"]

    async def calls_go_outside():
        outside.handle = lambda _request: answer("outside")
        async with asyncio.timeout(5):
            while (await shop.call()).next_cursor != "outside":
                await facade.run_once()
                await asyncio.sleep(0.01)

    try:
        await calls_go_outside()
        outside.handle = lambda _request: 1 / 0
        if trouble == "does not answer":
            faults.active.append(Fault(target="pricing", error=True, since=time.time()))
        assert {(await shop.call()).next_cursor for _ in range(200)} == {"inside"}
        assert facade._balancer.ejected(3)
        faults.active.clear()
        await calls_go_outside()
    finally:
        await facade.close()
        await server.stop(0)


def test_the_monolith_has_every_module_s_environment():
    entries = yaml.safe_load((project.ROOT / "docker-compose.yml").read_bytes())["services"]
    for part in topology.modules():
        assert part.environment.items() <= entries["monolith"]["environment"].items()
