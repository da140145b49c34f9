"""A trace holds no work of another's, whatever a handler does with its batch."""

import asyncio
from dataclasses import replace

import pytest
from google.protobuf.wrappers_pb2 import BoolValue, StringValue
from opentelemetry.sdk.trace import TracerProvider

from shop.payment.v1 import payment_pb2 as pb
from shop_chassis.batching import Coalescer
from shop_chassis.events.inbox import Inbox
from shop_chassis.rpc_server import RpcServer
from shop_chassis.telemetry import trace_context, tracing
from tests.notification.doubles import envelope


@pytest.fixture(autouse=True)
def _recording(monkeypatch):
    monkeypatch.setattr(tracing, "_tracer", TracerProvider().get_tracer("test"))


def parent(trace):
    return f"00-{trace:032x}-{'1' * 16}-01" if trace else ""


async def traces():
    return [each.get_span_context().trace_id for each in trace_context.current()]


async def test_an_event_handler_s_positions_are_those_of_its_own_list(scratch_database):
    seen = {}

    async def handle(_connection, events):
        seen["shared"] = await traces()
        for place, event in enumerate(events):
            seen[event.message.value] = await tracing.for_item(place, traces())
            with tracing.resume("later", event.traceparent):
                assert await traces() == seen[event.message.value]

    async def ignore(*_):
        pass

    def traced(message, trace):
        return replace(envelope(message), traceparent=parent(trace))

    inbox = Inbox("order", await scratch_database(), {StringValue: handle, BoolValue: ignore})
    duplicate = traced(StringValue(value="duplicate"), 1)
    await inbox.receive([duplicate])
    seen.clear()
    words = [traced(StringValue(value=w), n) for w, n in {"a": 3, "untraced": 0, "b": 4}.items()]
    await inbox.receive([duplicate, traced(BoolValue(), 2), *words])
    assert seen == {"shared": [3, 4], "a": [3], "untraced": [], "b": [4]}


@pytest.fixture
def forward(dependency):
    """Serves orders, each named after its trace. Returns the trace that each is sent on in."""

    async def forward(orders, how):
        sent = {}

        async def send(items):
            sent.update({items[i]: int(p[3:35], 16) for i, p in tracing.batch_parents().items()})
            return items

        class Handlers:
            charge = refund = None

            async def void(self, request):
                await how(Coalescer("next", send), list(request.order_ids))
                return pb.VoidResponse()

        server = RpcServer("payment", dependency().control, lambda: True)
        server.add(pb, Handlers(), {"order": ["Void"]})
        void = server.methods["shop.payment.v1.PaymentService"]["Void"]
        body = pb.VoidRequest(order_ids=map(str, orders)).SerializeToString()
        parents = {place: parent(trace) for place, trace in enumerate(orders) if trace}
        assert await asyncio.create_task(void.answer("order", body, parents)) == b""
        return sent

    return forward


@pytest.mark.parametrize(("orders", "sent"), [([0, 1], {}), ([1, 0], {}), ([1], {"1": 1})])
async def test_a_batch_that_is_sent_on_whole_lends_no_item_another_s_trace(forward, orders, sent):
    assert await forward(orders, lambda call, items: call.many(sorted(items))) == sent


async def test_items_that_are_sent_on_one_by_one_keep_their_traces(forward):
    def one_by_one(call, items):
        return asyncio.gather(*(tracing.for_item(i, call(item)) for i, item in enumerate(items)))

    assert await forward([0, 1, 2], one_by_one) == {"1": 1, "2": 2}


async def test_an_event_that_a_batch_emits_continues_no_single_caller_s_trace(forward):
    async def emit(*_):
        assert tracing.traceparent() == ""

    await forward([0, 1], emit)
