import json

import pytest

from shop_ops.contracts.check import check
from shop_ops.contracts.files import Contract
from shop_ops.contracts.usage import Usage
from tests.clients import shop_command


def test_calls_are_counted_by_version_and_caller(stack, staff, guest):
    sku = staff.new_product()
    cart = guest.put(f"/cart/lines/{sku}", json={"quantity": 3}).json()
    assert guest.buy({sku: 3})["total_minor"] == cart["total_minor"]  # v2 agrees with v1

    printed = json.loads(shop_command(stack.home, "versions", "--json").stdout)
    rows = {row["method"]: (list(row["calls"]), row["may_go"]) for row in printed}
    assert rows["pricing.v1.PreviewQuotes"] == (["gateway"], False)
    assert rows["pricing.v2.QuoteOrders"] == (["order"], False)
    assert rows["pricing.v1.QuoteOrders"] == ([], True)


def test_a_call_or_a_contract_alone_keeps_a_method():
    assert not Usage("old", deprecated=True, calls={"order": 1}, contracts=[]).may_go
    assert not Usage("old", deprecated=True, calls={}, contracts=["order"]).may_go


@pytest.mark.separate_processes
async def test_v2_is_ready_for_the_gateway(stack):
    call = {
        "of": "pricing.v2.PreviewQuotes",
        "sends": {"baskets": [{"lines": [{"sku": "$tea", "quantity": 1}]}]},
        "reads": {"results": [{"quote": {"total": {"currency": "BDT", "minor": 610_00}}}]},
    }
    assert await check(stack, "gateway", Contract(calls=[call])) == []
