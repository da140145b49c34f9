import json
import sys

import pytest

from shop_ops.contracts.gate import broken_by

pytestmark = [pytest.mark.long, pytest.mark.separate_processes]


@pytest.fixture
def release(stack, monkeypatch):
    plan = json.loads((stack.home.path / "run/pricing-1.json").read_bytes())
    for name, value in plan["environment"].items():
        monkeypatch.setenv(name, value)
    return lambda module: broken_by(stack, "pricing", [sys.executable, "-m", module])


async def test_a_sound_release_passes(release):
    assert await release("shop_pricing") == []


async def test_a_renumbered_field_is_caught_as_a_price_of_zero(release):
    assert await release("shop_lab.naive.renumbered_pricing") == [
        "gateway relies on pricing.v1.GetPrices, but prices[0].price_minor is 0, not 50000"
    ]


async def test_a_release_that_does_not_start_is_stopped(release):
    assert await release("shop_no_such_thing") == ["The release of pricing does not start."]
