import json
import secrets
from collections import Counter

import pytest

from shop_lab import call_graph
from tests.clients import eventually, order_body, shop_command, unique


def place_traced(guest, units):
    """With a `traceparent`, a request is traced however many others there are."""
    trace_id = secrets.token_hex(16)
    headers = {"idempotency-key": unique("key"), "traceparent": f"00-{trace_id}-{'1' * 16}-01"}
    placed = guest.post("/orders", json=order_body(units), headers=headers)
    assert placed.status_code in (201, 202), placed.text
    return placed.json()["id"], trace_id


def whole_graph(lab, order_id):
    def arrived():
        spans = lab.checkout_trace(order_id)["spans"]
        root = call_graph.read(spans)
        assert root and {"mail", "catalog", "review"} <= root.parts()
        assert {"provider", "inventory", "pricing"} <= {span["service"] for span in spans}
        return root

    return eventually(arrived, within=20)


def path_to(root, name):
    if root.name == name:
        return [name]
    return next(([root.name, *rest] for step in root.steps if (rest := path_to(step, name))), [])


@pytest.mark.separate_processes
def test_one_trace_runs_from_the_request_to_the_provider_and_the_e_mail(stack, lab, staff, guest):
    order_id, trace_id = place_traced(guest, {staff.new_product(): 1})
    root = whole_graph(lab, order_id)
    assert lab.checkout_trace(order_id)["id"] == trace_id
    accepted = ["POST /api/v1/orders", "order.PlaceOrders"]
    charged = ["checkout saga", "payment.Charge", "provider/charges", "postgres ledger.enter"]
    assert path_to(root, "postgres ledger.enter") == accepted + charged
    mailed = ["consume order events", "send paid e-mail", "mail.Send"]
    assert path_to(root, "mail.Send") == accepted + mailed

    rows = json.loads(shop_command(stack.home, "graph", "POST /api/v1/orders", "--json").stdout)
    (row,) = (each for each in rows if each["request"] == "POST /api/v1/orders")
    assert {"edge", "gateway", "order", "postgres"} <= set(row["parts"])
    assert "provider" not in row["parts"], "an order is accepted without it"
    assert row["availability"] == pytest.approx(0.999 ** len(row["parts"]))
    assert row["availability_unqueued"] < row["availability"]
    assert row["depth"] == 3


@pytest.mark.separate_processes
def test_an_order_makes_the_same_calls_for_1_line_as_for_50(lab, staff, guest):
    skus = [staff.new_product() for _ in range(50)]

    def calls(lines):
        order_id, _ = place_traced(guest, dict.fromkeys(skus[:lines], 1))
        return Counter(step.name for step in whole_graph(lab, order_id).walk() if step.is_call)

    # Asking whether the work is done yet goes with the time taken, so those counts may vary.
    polls = "order.GetOrders", "postgres order.by_id", "payment.Charge", "postgres payment.read"
    one, fifty = calls(1), calls(50)
    assert one["inventory.Reserve"] == one["pricing.QuoteOrders"] == 1
    assert all(fifty[name] < 25 for name in polls)
    for name in polls:
        del one[name], fifty[name]
    assert fifty == one
