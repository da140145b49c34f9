"""Each consumer's contract.yaml, against the running providers."""

import pytest

from shop_ops import topology
from shop_ops.contracts.check import check
from shop_ops.contracts.files import Contract, contract_of

pytestmark = pytest.mark.separate_processes

CONSUMERS = [part.name for part in topology.modules() if contract_of(part.name) != Contract()]


@pytest.mark.parametrize("consumer", CONSUMERS)
async def test_the_providers_keep_the_contract(stack, consumer):
    assert await check(stack, consumer) == []


@pytest.mark.parametrize(
    ("consumer", "expects", "verdict"),
    [
        ("gateway", {"reads": {"prices": [{"price_minor": 500}]}}, "is 50000, not 500"),
        ("gateway", {"reads": {"prices": [{"cost": 500}]}}, "prices[0].cost is no field of Price"),
        ("gateway", {"sends": {"names": ["tea"]}}, "its request no longer fits"),
        ("gateway", {"refused": "unknown-product"}, "it is not refused with unknown-product"),
        ("review", {}, "it is refused: caller-not-allowed"),
    ],
)
async def test_a_broken_contract_names_the_consumer_and_the_cause(
    stack, consumer, expects, verdict
):
    call = {"of": "pricing.v1.GetPrices", "sends": {"skus": ["$tea"]}} | expects
    (broken,) = await check(stack, consumer, Contract(calls=[call]))
    assert broken.startswith(f"{consumer} relies on pricing.v1.GetPrices, but ")
    assert verdict in broken


async def test_an_event_is_held_to_its_contract_too(stack, monkeypatch):
    monkeypatch.setattr("shop_ops.contracts.check.TIMEOUT", 0)
    event = {"of": "pricing.v1.PriceChanged", "reads": {"sku": "$tea", "price_minor": 500}}
    assert await check(stack, "catalog", Contract(events=[event])) == [
        "catalog relies on pricing.v1.PriceChanged, but price_minor is 50000, not 500"
    ]
