"""A caller and two replicas in this process, over real gRPC and mutual TLS."""

import asyncio
import secrets
import time
from contextlib import suppress
from datetime import timedelta
from types import SimpleNamespace

import grpc
import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace import SpanKind
from structlog.testing import capture_logs

from shop.payment.v1 import payment_pb2 as pb
from shop_chassis import certificate_authority, protocol
from shop_chassis.calls.rpc import Instances, RpcClient
from shop_chassis.certificate import Certificate
from shop_chassis.database import Database
from shop_chassis.errors import InternalError, Invalid, Unavailable
from shop_chassis.faults import Faults
from shop_chassis.rpc_server import RpcServer
from shop_chassis.self_test import self_test
from shop_chassis.telemetry import logs, trace_context, tracing
from shop_payment.domain import Status
from shop_payment.in_flight import InFlight
from shop_payment.payments import Payments
from shop_payment.rpc import PaymentRpc
from tests.clients import free_ports

AUTHORITY_KEY, KEY = certificate_authority.new_key(), certificate_authority.new_key()
VOIDED = pb.PAYMENT_STATUS_VOIDED


class Replica:
    def __init__(self):
        self.calls, self.traces, self.trouble = 0, {}, None

    async def void(self, request):
        self.calls += 1
        self.traces |= {request.order_ids[i]: t for i, t in tracing.batch_parents().items()}
        if self.trouble:
            await self.trouble()
        if "poison" in request.order_ids:
            raise KeyError("poison")
        return pb.VoidResponse(statuses=[VOIDED] * len(request.order_ids))

    async def charge(self, _request):
        return pb.ChargeResponse()

    async def refund(self, _request):
        return pb.RefundResponse()


async def bug():
    raise ZeroDivisionError


async def no_postgres():
    url = f"postgresql://payment:hunter2@127.0.0.1:{free_ports(1)[0]}/shop"
    database = Database("payment", url, None, 1, Faults("payment", "payment-1"))
    await database.open()
    await database.ping()


async def no_provider():
    raise Unavailable("provider", "HTTP 503")


@pytest.fixture(autouse=True)
def _nothing_logged_yet(monkeypatch):
    monkeypatch.setattr(logs, "_quiet_until", {})


@pytest.fixture
def issue(tmp_path):
    def issue(name, life=certificate_authority.LIFE):
        files = [tmp_path / f"{name}-{each}" for each in protocol.IDENTITY_FILES]
        own = certificate_authority.issue(name, KEY, AUTHORITY_KEY, life)
        for file, content in zip(files, (authority, own, KEY), strict=True):
            file.write_bytes(content)
        return Certificate(name, *files)

    authority = certificate_authority.authority(AUTHORITY_KEY)
    return issue


@pytest.fixture
async def start(dependency, issue):
    opened = []

    async def start(count=2, serving=None, calling=None, replicas=None, **rules):
        payment = dependency(callee="payment", **rules)
        addresses = [f"127.0.0.1:{port}" for port in free_ports(count)]
        payment.control.addresses = {"payment": addresses}
        replicas = replicas or [Replica() for _ in addresses]
        for replica, address in zip(replicas, addresses, strict=True):
            server = RpcServer("payment", payment.control, lambda: True)
            server.add(pb, replica, {"order": ["Void"]})
            await server.start(address, serving or issue("payment"))
            opened.append(server.stop(0))
        instances = Instances(payment, "", calling or issue("order"))
        opened.append(instances.close())
        while not (serving or calling) and not all(
            each.connected() for each in instances._balancer.endpoints
        ):
            await asyncio.sleep(0.005)
        void = RpcClient(pb, instances).plural("Void", str, int)
        return SimpleNamespace(void=void, replicas=replicas, instances=instances)

    yield start
    for closing in reversed(opened):
        await closing


@pytest.mark.parametrize("trouble", [bug, no_postgres])
async def test_a_failing_replica_is_retried_around_and_stays_ejected(start, trouble):
    shop = await start()
    shop.replicas[0].trouble = trouble
    began = time.monotonic()
    for _ in range(30):
        assert await shop.void("order") == VOIDED
        await shop.instances.run_once()  # it would pass a health probe
    assert 3 <= shop.replicas[0].calls <= 3 + (time.monotonic() - began)


async def test_one_sound_replica_among_broken_ones_answers_every_call(start):
    shop = await start(4, budget="off")
    sound, *others = shop.replicas
    for replica in others:
        replica.trouble = bug
    while not sound.calls:  # until then the caller cannot know which one is sound
        with suppress(InternalError):
            await shop.void("order")
    assert [await shop.void("order") for _ in range(30)] == [VOIDED] * 30


def real_payment(errors):
    """Payment's own handlers. `errors` has what each order raises, and the others are voided."""

    async def status_of(order_id):
        if order_id in errors:
            raise errors[order_id]
        return Status.VOIDED

    return PaymentRpc(Payments(SimpleNamespace(status_of=status_of), None), InFlight())


async def test_a_payment_replica_that_raises_on_every_item_is_ejected(start):
    shop = await start(replicas=[real_payment({"order": ZeroDivisionError()}), real_payment({})])
    assert [await shop.void("order") for _ in range(10)] == [VOIDED] * 10
    assert len(shop.instances._balancer.ejected(3)) == 1


async def test_payment_answers_unknown_for_what_is_not_the_replica_s_fault(start):
    errors = {"poison": KeyError(), "away": Unavailable("provider", ""), "no": Invalid("no", "")}
    shop = await start(1, replicas=[real_payment(errors)])
    unknown = pb.PAYMENT_STATUS_UNSPECIFIED
    assert await shop.void.many(["poison", "order"]) == [unknown, VOIDED]
    assert [await shop.void("away"), await shop.void("no")] == [unknown, unknown]


async def test_a_full_batch_is_retried_around_it_too(start):
    shop = await start()
    shop.replicas[0].trouble = bug
    for _ in range(6):
        assert await asyncio.gather(*(shop.void("order") for _ in range(300))) == [VOIDED] * 300


@pytest.mark.parametrize(("count", "trouble"), [(1, bug), (1, no_postgres), (2, no_provider)])
async def test_a_retry_that_cannot_help_is_not_made(start, count, trouble):
    shop = await start(count)
    for replica in shop.replicas:
        replica.trouble = trouble
    with pytest.raises(Unavailable):
        await shop.void("order")
    assert sum(each.calls for each in shop.replicas) == 1


async def test_a_poison_request_ejects_nobody_and_fails_alone(start):
    shop = await start()
    for _ in range(10):
        with pytest.raises(InternalError, match="KeyError"):
            await shop.void("poison")
    assert shop.instances._balancer.ejected(3) == []
    orders = ["order"] * 9 + ["poison"] + ["order"] * 10
    answers = await asyncio.gather(*map(shop.void, orders), return_exceptions=True)
    assert [each == VOIDED for each in answers] == [each == "order" for each in orders]


async def test_each_item_of_the_largest_batch_keeps_its_own_trace(start, monkeypatch):
    monkeypatch.setattr(tracing, "_tracer", TracerProvider().get_tracer("test"))
    shop = await start(1, batch_size=1000, timeout="30s", try_timeout="30s")
    ids = [secrets.token_hex(16) for _ in range(1000)]

    async def void(trace_id):
        with tracing.resume("request", f"00-{trace_id}-{'1' * 16}-01"):
            await shop.void(trace_id)

    await asyncio.gather(*map(void, ids))
    (replica,) = shop.replicas
    assert replica.calls == 1
    assert {order: parent[3:35] for order, parent in replica.traces.items()} == {i: i for i in ids}


async def test_shared_work_is_in_every_trace_and_an_item_s_own_in_one(monkeypatch):
    monkeypatch.setattr(tracing, "_tracer", TracerProvider().get_tracer("test"))

    async def query():
        with tracing.span("query"):
            return [each.get_span_context().trace_id for each in trace_context.current()]

    parents = {n: f"00-{n:032x}-{'1' * 16}-01" for n in (1, 2)}
    with tracing.resume_batch("batch", parents, SpanKind.SERVER):
        assert [await tracing.for_item(n, query()) for n in (0, 1, 2)] == [[], [1], [2]]
        assert await query() == [1, 2]


def test_a_server_that_knows_only_the_contract_can_read_a_traced_batch():
    request = pb.VoidRequest(order_ids=["untraced", "traced"])
    body, metadata = protocol.pack_traces(request.SerializeToString(), {1: "parent"})
    assert pb.VoidRequest.FromString(body).order_ids == request.order_ids
    assert protocol.unpack_traces(body, metadata) == (request.SerializeToString(), {1: "parent"})


async def test_the_log_names_a_refused_connection_and_no_password(start):
    shop = await start(1)
    shop.replicas[0].trouble = no_postgres
    with capture_logs() as lines, pytest.raises(Unavailable):
        await shop.void("order")
    assert [each["subject"] for each in lines] == ["postgres", "payment"]
    for line in lines:
        assert "ConnectionRefusedError" in line["error"]
        assert "127.0.0.1" in line["error"]
        assert "hunter2" not in line["error"]


@pytest.mark.parametrize("side", ["serving", "calling"])
async def test_an_expired_certificate_is_named_and_its_renewal_is_taken_up(start, issue, side):
    name = {"serving": "payment", "calling": "order"}[side]
    expired = issue(name, timedelta(hours=-1))
    shop = await start(1, breaker=False, **{side: expired})
    with capture_logs() as lines, pytest.raises(Unavailable) as failure:
        expired.refresh()
        await shop.void("order")
    assert not expired.valid
    assert "certificate has expired" in lines[0]["error"]
    assert side == "calling" or "certificate has expired" in failure.value.reason

    issue(name)
    expired.refresh()
    assert expired.valid
    await shop.instances.run_once()
    channel = shop.instances._balancer.endpoints[0]._channel
    await asyncio.wait_for(channel.channel_ready(), 5)
    assert channel.get_state() is grpc.ChannelConnectivity.READY
    assert await shop.void("order") == VOIDED


def test_a_bad_file_does_not_replace_a_working_certificate(issue, tmp_path):
    certificate = issue("order")
    certificate.refresh()
    working = certificate.identity
    for bad in b"", certificate_authority.issue("payment", KEY, AUTHORITY_KEY):
        (tmp_path / "order-cert.pem").write_bytes(bad)
        certificate.refresh()
        assert certificate.valid
        assert certificate.identity is working


async def test_the_self_test_finds_a_broken_handler_without_traffic():
    replica = Replica()
    with capture_logs() as lines:
        await self_test(pb, replica)
        replica.trouble = bug
        await self_test(pb, replica)
    assert [each["route"] for each in lines] == ["self-test of Void"]
