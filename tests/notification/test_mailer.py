import asyncio
import dataclasses
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from opentelemetry.sdk.trace import TracerProvider

from shop.account.v1.account_pb2 import GetResetTokenResponse
from shop.account.v1.events_pb2 import PasswordResetRequested
from shop.catalog.v1.catalog_pb2 import Product
from shop.order.v1.events_pb2 import OrderPaid
from shop_chassis.calls.dependency import Dependency
from shop_chassis.errors import NotFound, Unavailable
from shop_chassis.events.stream import Envelope
from shop_chassis.faults import Faults
from shop_chassis.telemetry import tracing
from shop_notification.composer import Composer
from shop_notification.mailer import CONNECTIONS, Mailer
from shop_notification.smtp import SmtpClient
from shop_notification.store import EmailQueue
from shop_ops import policies
from tests.notification.doubles import MailServer, an_order, envelope


def dependency(callee):
    control = SimpleNamespace(policy=policies.load(policies.default()), faults=Faults("", ""))
    return Dependency("notification", callee, control)


class Peers:
    """Stands in for the clients of catalog and account."""

    def __init__(self):
        self.dependency = dependency("catalog")
        self.failure = None
        self.lookups = 0

    def plural(self, *_):
        return self

    def single(self, *_):
        return self.token

    async def many(self, skus):
        self.lookups += 1
        if self.failure:
            raise self.failure
        return [Product(sku=sku, name=sku.title()) for sku in skus]

    async def token(self, _):
        if self.failure:
            raise self.failure
        return GetResetTokenResponse(token="t0ken", minutes_left=30)


@pytest.fixture
def peers():
    return Peers()


@pytest.fixture
def server():
    return MailServer()


@pytest.fixture
async def new_mailer(database, server, peers):
    listening = await asyncio.start_server(server.serve, "127.0.0.1")
    url, made = f"smtp://127.0.0.1:{listening.sockets[0].getsockname()[1]}", []

    def make(queue=EmailQueue, **options):
        made.append(SmtpClient(url, dependency("mail")))
        return Mailer(queue(database), Composer(peers, peers, "http://shop"), made[-1], **options)

    yield make
    for smtp in made:
        smtp.close_idle()
    listening.close()


async def paid(inbox, *addresses, at=None):
    await inbox.receive([envelope(OrderPaid(order=an_order(email=to)), at) for to in addresses])


async def drain(mailer):
    while await mailer.run_once():
        pass


async def unsent(database):
    (row,) = await database.read("test", "SELECT count(*) FROM messages WHERE sent_at IS NULL")
    return row["count"]


async def time_passes(database):
    await database.write("test", "UPDATE outgoing SET due_at = now()")


async def test_two_replicas_send_each_mail_once_over_a_few_connections(
    database, inbox, server, peers, new_mailer
):
    addresses = [f"to{n}@example.com" for n in range(450)]
    await paid(inbox, *addresses)
    await asyncio.gather(drain(new_mailer()), drain(new_mailer()))
    assert server.recipients == sorted(addresses)
    assert await unsent(database) == 0
    assert server.connections <= 2 * CONNECTIONS
    assert peers.lookups <= 4


async def test_mail_sent_but_never_recorded_goes_again_with_the_same_id(
    database, inbox, server, new_mailer
):
    class Dying(EmailQueue):
        async def settle(self, *_):
            raise Unavailable("postgres", "gone")

    await paid(inbox, "rina@example.com")
    with pytest.raises(Unavailable):
        await new_mailer(Dying).run_once()
    await drain(new_mailer())
    assert len(server.received) == 1, "it is still leased"

    await time_passes(database)
    await drain(new_mailer())
    first, second = server.received
    assert first["Message-ID"] == second["Message-ID"]
    assert await unsent(database) == 0


async def test_a_replica_frozen_past_its_lease_sends_nothing(inbox, server, new_mailer):
    class Frozen(EmailQueue):
        async def claim(self, most, lease):
            claimed = await super().claim(most, lease)
            while not server.received:
                await other.run_once()
            return claimed

    other = new_mailer()
    await paid(inbox, "rina@example.com")
    await new_mailer(Frozen, lease=timedelta(seconds=0.1)).run_once()
    assert len(server.received) == 1


async def test_a_frozen_server_only_delays_mail(database, inbox, server, new_mailer):
    await paid(inbox, "a@example.com", "b@example.com")
    server.thawed.clear()
    with pytest.raises(Unavailable, match="timed out"):
        await new_mailer(lease=timedelta(seconds=1)).run_once()
    assert await unsent(database) == 2

    server.thawed.set()
    await time_passes(database)
    await drain(new_mailer())
    assert server.recipients == ["a@example.com", "b@example.com"]


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("MAIL FROM:<shop@bazarghar.example>", "550 not you"),
        ("RCPT TO:<rina@example.com>", "421 closing down"),
        ("RCPT TO:<rina@example.com>", "530 sign in first"),
    ],
)
async def test_a_fault_of_the_server_gives_up_no_mail(inbox, server, new_mailer, command, answer):
    await paid(inbox, "rina@example.com", at=datetime.now(UTC) - timedelta(days=9))
    mailer, server.answers = new_mailer(), {command: answer}
    with pytest.raises(Unavailable):
        await mailer.run_once()
    server.answers = {}
    await drain(mailer)
    assert server.recipients == ["rina@example.com"]


async def test_refused_addresses_hold_up_no_others(database, inbox, server, new_mailer):
    server.answers = {
        "RCPT TO:<gone@example.com>": "550 no such user",
        "RCPT TO:<full@example.com>": "452 mailbox full",
    }
    malformed = "a@example.com>\r\nRCPT TO:<b@example.com"
    await paid(inbox, *["gone@example.com"] * 20, "full@example.com", malformed, "ok@example.com")
    mailer = new_mailer()
    await drain(mailer)
    assert (server.recipients, await unsent(database)) == (["ok@example.com"], 22)
    assert len(await database.read("test", "SELECT FROM dead_letters")) == 21

    server.answers = {}
    await time_passes(database)
    await drain(mailer)
    assert server.recipients == ["full@example.com", "ok@example.com"]


async def test_an_address_deferred_for_a_day_is_given_up(database, inbox, server, new_mailer):
    server.answers = {"RCPT TO:<full@example.com>": "452 mailbox full"}
    await paid(inbox, "full@example.com", at=datetime.now(UTC) - timedelta(hours=25))
    await drain(new_mailer())
    assert (server.received, await unsent(database)) == ([], 1)
    (letter,) = await database.read("test", "SELECT error FROM dead_letters")
    assert "SMTP answered 452" in letter["error"]


async def test_a_mail_that_is_deferred_can_be_given_up_as_the_docs_say(
    database, inbox, server, new_mailer
):
    server.answers = {"RCPT TO:<full@example.com>": "450 try later"}
    await paid(inbox, "full@example.com", at=datetime.now(UTC) - timedelta(hours=2))
    await drain(new_mailer())
    last_try = "UPDATE outgoing SET due_at = now(), created_at = now() - interval '1 day'"
    queued = await database.write("test", f"{last_try} RETURNING id")
    await drain(new_mailer())
    assert await database.read("test", "SELECT event_id AS id FROM dead_letters") == queued
    assert await unsent(database) == 1


@pytest.mark.parametrize(
    "event",
    [
        OrderPaid(order=an_order(email="gone@example.com")),
        PasswordResetRequested(email="gone@example.com"),
    ],
    ids=["order", "reset"],
)
async def test_a_mail_that_was_given_up_is_sent_when_it_is_replayed(
    database, inbox, server, new_mailer, event
):
    server.answers = {"RCPT TO:<gone@example.com>": "550 no such user"}
    await inbox.receive([envelope(event)])
    messages = await database.read("test", "SELECT id FROM messages")
    await drain(new_mailer())
    sql = "SELECT event_id, type, body, traceparent, created_at FROM dead_letters"
    (letter,) = await database.read("test", sql)

    server.answers = {}
    await inbox.receive([Envelope(*letter, replay_for="notification")])
    await drain(new_mailer())
    assert (server.recipients, await unsent(database)) == (["gone@example.com"], 0)
    assert await database.read("test", "SELECT id FROM messages") == messages
    assert await database.read("test", sql) == []


async def test_without_catalog_and_account_orders_go_by_sku_and_resets_wait(
    database, inbox, server, peers, new_mailer
):
    await inbox.receive([envelope(PasswordResetRequested(email="reset@example.com"))])
    await paid(inbox, "rina@example.com")
    mailer, peers.failure = new_mailer(), Unavailable("peer", "down")
    await drain(mailer)
    (confirmation,) = server.received
    assert "TEA: 2 × ৳55.55" in confirmation.get_content()

    peers.failure = None
    await time_passes(database)
    await drain(mailer)
    assert "http://shop/reset-password?token=t0ken" in server.received[1].get_content()


async def test_a_refusal_drops_a_reset_but_never_a_confirmation(
    database, inbox, server, peers, new_mailer
):
    await inbox.receive([envelope(PasswordResetRequested(email="reset@example.com"))])
    await paid(inbox, "rina@example.com")
    peers.failure = NotFound("unknown", "There is none.")
    await drain(new_mailer())
    assert server.recipients == ["rina@example.com"]
    assert await database.read("test", "SELECT FROM outgoing") == []


async def test_the_trace_of_an_order_goes_on_to_its_mail(inbox, new_mailer, monkeypatch):
    monkeypatch.setattr(tracing, "_tracer", TracerProvider().get_tracer("test"))
    seen, send = [], SmtpClient.send

    async def noting(*arguments):
        seen.append(tracing.traceparent())
        await send(*arguments)

    monkeypatch.setattr(SmtpClient, "send", noting)
    event, trace_id = envelope(OrderPaid(order=an_order())), "7" * 32
    await inbox.receive([dataclasses.replace(event, traceparent=f"00-{trace_id}-{'1' * 16}-01")])
    await drain(new_mailer())
    assert [each.split("-")[1] for each in seen] == [trace_id]
