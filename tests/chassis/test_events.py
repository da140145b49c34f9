"""The outbox, relay, consumer and inbox, one round at a time, on real Postgres and Redis."""

import asyncio
from dataclasses import replace
from datetime import timedelta

import pytest
from google.protobuf.wrappers_pb2 import BoolValue, StringValue

from shop_chassis.errors import Unavailable
from shop_chassis.events import attempt, consumer, dead_letters, stream
from shop_chassis.events.consumer import Consumer
from shop_chassis.events.inbox import Inbox
from shop_chassis.events.outbox import Outbox
from shop_chassis.events.relay import Relay
from shop_chassis.faults import Faults
from shop_chassis.redis_client import open_redis
from tests.catalog.metered import Metered
from tests.clients import unique


class Bus:
    """A producer, and any number of consumers that write what they receive to `effects`."""

    def __init__(self, database, redis, scratch_database):
        self.name = unique("producer")
        self.database = database
        self.redis = redis
        self.relay = Relay(self.name, database, redis, Faults("", ""), retention=timedelta(0))
        self.outage = False
        self.outages = 0
        self.trouble = None  # runs in the handler, with its connection and its words
        self._scratch_database = scratch_database

    async def emit(self, *words, fail=False):
        async with Outbox(self.database, lambda: None).transaction("emit") as (_, events):
            for word in words:
                events.add(StringValue(value=word))
            if fail:
                raise RuntimeError

    async def subscribe(self, group):
        database = await self._scratch_database()
        await database.write("setup", "CREATE TABLE effects (word text)")
        await stream.ensure_group(self.redis, self.name, group)
        return database, self.consumer(group, "first", database)

    def consumer(self, group, instance, database):
        async def handle(connection, events):
            for event in events:
                await connection.execute("INSERT INTO effects VALUES ($1)", event.message.value)
                if self.outage:
                    raise Unavailable("postgres", "down")
                assert event.message.value != "poison"
            if self.trouble:
                await self.trouble(connection, [event.message.value for event in events])

        inbox = Inbox(self.name, database, {StringValue: handle})
        return Consumer(self.name, group, instance, self.redis, inbox, Faults("", ""))

    async def publish_again(self):
        await self.database.write("forget", "UPDATE outbox SET epoch = NULL")
        await self.relay.publish()


async def column(database, table, name="word"):
    return sorted(row[0] for row in await database.read("test", f"SELECT {name} FROM {table}"))


@pytest.fixture
async def bus(stores, scratch_database, monkeypatch):
    monkeypatch.setattr(consumer, "BLOCK_MS", 1)
    async with open_redis(stores.redis_url(), None, timeout=3) as redis:
        yield Bus(await scratch_database(), redis, scratch_database)


async def test_an_event_is_stored_only_if_its_transaction_commits(bus):
    with pytest.raises(RuntimeError):
        await bus.emit("never", fail=True)
    assert await column(bus.database, "outbox", "id") == []


async def test_an_event_published_twice_takes_effect_once(bus):
    database, reader = await bus.subscribe("a")
    await bus.emit("paid")
    await bus.relay.publish()
    await bus.publish_again()
    await reader.consume()
    await bus.publish_again()
    await reader.consume()
    assert await column(database, "effects") == ["paid"]


async def test_a_poison_event_becomes_a_dead_letter_and_the_rest_carry_on(bus):
    database, reader = await bus.subscribe("a")
    await bus.emit("one", "poison", "two")
    await bus.relay.publish()
    await reader.consume()
    assert await column(database, "effects") == ["one", "two"]
    assert len(await column(database, "dead_letters", "error")) == 1


async def test_an_outage_makes_no_dead_letter(bus):
    database, reader = await bus.subscribe("a")
    await bus.emit("paid")
    await bus.relay.publish()
    bus.outage = True
    for _ in range(5):
        with pytest.raises(Unavailable):
            await reader.consume()
    bus.outage = False
    await reader.consume()
    assert await column(database, "effects") == ["paid"]
    assert await column(database, "dead_letters", "error") == []


async def test_another_replica_takes_over_and_the_first_does_no_harm_on_waking(bus, monkeypatch):
    monkeypatch.setattr(consumer, "ABANDONED_AFTER_MS", 0)
    database, frozen = await bus.subscribe("a")
    await bus.emit("paid")
    await bus.relay.publish()
    bus.outage = True
    with pytest.raises(Unavailable):
        await frozen.consume()
    bus.outage = False
    await bus.consumer("a", "second", database).maintain()
    assert await column(database, "effects") == ["paid"]
    await frozen.consume()
    assert await column(database, "effects") == ["paid"]


async def test_a_row_is_pruned_only_after_every_group_has_acknowledged_it(bus):
    (database, quick), (_, slow) = await bus.subscribe("a"), await bus.subscribe("b")
    await bus.emit("paid")
    await bus.relay.publish()
    await quick.consume()
    await bus.relay.maintain()
    await quick.maintain()
    assert len(await column(bus.database, "outbox", "id")) == 1
    assert len(await column(database, "inbox", "event_id")) == 1

    await slow.consume()
    for _ in range(2):  # the second round moves the low watermark past the pruned row
        await bus.relay.maintain()
    await quick.maintain()
    assert await column(bus.database, "outbox", "id") == []
    assert await column(database, "inbox", "event_id") == []
    assert await bus.redis.xlen(stream.stream_key(bus.name)) == 0


async def test_what_an_emptied_redis_lost_is_published_again(bus):
    (first_database, first), (second_database, second) = [await bus.subscribe(g) for g in "ab"]
    await bus.emit("paid")
    await bus.relay.publish()
    await first.consume()
    await bus.relay.maintain()

    await bus.redis.delete(*await bus.redis.keys(f"events:{bus.name}*"))
    for _ in range(2):  # the second consumer is away all this while
        await bus.relay.maintain()
        await bus.relay.publish()
        await first.consume()
    await bus.relay.maintain()
    await second.consume()
    assert await column(first_database, "effects") == ["paid"]
    assert await column(second_database, "effects") == ["paid"]


async def test_the_relay_s_maintenance_does_not_read_what_a_stopped_consumer_holds_back(bus):
    await bus.subscribe("stopped")
    await bus.emit(*map(str, range(2000)))
    while await bus.relay.publish():
        pass
    await bus.database.write("as autovacuum would", "VACUUM outbox")
    async with bus.database.transaction("metered") as connection:
        meter = Metered(connection)
        relay = Relay(bus.name, meter, bus.redis, Faults("", ""))
        before = await meter.entries_read()
        await relay.maintain()
        assert await meter.entries_read() - before < 50


async def test_a_declared_subscriber_that_has_never_started_misses_nothing(bus):
    await bus.database.write("declare", "INSERT INTO subscribers VALUES ('late')")
    _, early = await bus.subscribe("early")
    await bus.emit("paid")
    for _ in range(3):
        await bus.relay.publish()
        await early.consume()
        await bus.relay.maintain()
    database, late = await bus.subscribe("late")
    await late.consume()
    assert await column(database, "effects") == ["paid"]


async def test_a_consumer_that_is_added_later_gets_what_the_outbox_still_holds(bus):
    bus.relay = Relay(bus.name, bus.database, bus.redis, Faults("", ""))
    first_database, first = await bus.subscribe("first")
    await bus.emit("paid")
    await bus.relay.publish()
    await first.consume()
    await bus.relay.maintain()
    assert await bus.redis.xlen(stream.stream_key(bus.name)) == 0

    database, added = await bus.subscribe("added")
    await bus.relay.maintain()
    await bus.relay.publish()
    await added.consume()
    await first.consume()
    assert await column(database, "effects") == await column(first_database, "effects") == ["paid"]


async def test_an_event_that_no_handler_wants_is_recorded_as_received(bus):
    database, reader = await bus.subscribe("a")
    async with Outbox(bus.database, lambda: None).transaction("emit") as (_, events):
        events.add(BoolValue(value=True))
    await bus.relay.publish()
    await reader.consume()
    assert await column(database, "inbox", "event_id") == await column(bus.database, "outbox", "id")


async def test_a_discarded_dead_letter_is_kept_on_record_and_never_applied(bus):
    database, reader = await bus.subscribe("a")
    await bus.emit("poison")
    await bus.relay.publish()
    await reader.consume()
    sql = "SELECT event_id, type, body, traceparent, created_at FROM dead_letters"
    replay = stream.Envelope(*(await database.read("test", sql))[0], replay_for="a")
    for envelope in replace(replay, type=dead_letters.DISCARD), replay:
        await bus.redis.xadd(stream.stream_key(bus.name), envelope.fields())
    await bus.publish_again()
    await reader.consume()
    assert await column(database, "discarded_letters", "event_id") == [replay.id]
    assert await column(database, "dead_letters", "error") == []


@pytest.fixture
def short_limit(monkeypatch):
    monkeypatch.setattr(attempt, "TIME_LIMIT", 0.2)


async def deliver(bus, *words):
    """Retries as the service's loop does. Returns the effects, and the dead letters' errors."""
    database, reader = await bus.subscribe("a")
    await bus.emit(*words)
    await bus.relay.publish()
    while bus.outages < 20:
        try:
            await reader.consume()
            break
        except Unavailable:
            bus.outages += 1
    return await column(database, "effects"), await column(database, "dead_letters", "error")


async def test_a_batch_that_is_too_slow_is_applied_in_parts(bus, short_limit):
    async def slow_for_many(connection, words):
        await connection.execute("SELECT pg_sleep($1)", 60 if len(words) > 2 else 0)

    bus.trouble = slow_for_many
    assert await deliver(bus, *"abcdefghij") == (list("abcdefghij"), [])


@pytest.mark.parametrize(
    ("fail", "error"),
    [
        (lambda c: c.execute("SELECT pg_sleep(60)"), "ran out of time"),
        (lambda _: asyncio.Event().wait(), "ran out of time"),
        (lambda c: c.execute("SELECT $1::int, $2::int", 1), "InterfaceError"),
        (lambda _: asyncio.to_thread(open, ""), "FileNotFoundError"),
    ],
    ids=["slow query", "hangs", "misuses the driver", "raises OSError"],
)
async def test_an_event_that_only_looks_like_an_outage_blocks_no_other(
    bus, short_limit, fail, error
):
    async def trouble(connection, words):
        if "bad" in words:
            await fail(connection)

    bus.trouble = trouble
    effects, (dead_letter,) = await deliver(bus, "one", "bad", "two")
    assert effects == ["one", "two"]
    assert error in dead_letter


@pytest.mark.parametrize(
    "outage",
    [
        "SELECT pg_terminate_backend(pg_backend_pid())",
        *(
            f"DO $$ BEGIN RAISE {condition}; END $$"
            for condition in ("lock_not_available", "deadlock_detected", "disk_full")
        ),
    ],
)
async def test_an_outage_inside_the_handler_makes_no_dead_letter(bus, outage):
    async def trouble(connection, _):
        if bus.outages < 5:
            await connection.execute(outage)

    bus.trouble = trouble
    assert await deliver(bus, "paid") == (["paid"], [])
    assert bus.outages == 5


async def test_a_slow_replica_keeps_its_entries(bus, monkeypatch):
    monkeypatch.setattr(consumer, "RENEW_EVERY", 0.01)

    async def trouble(*_):
        await asyncio.sleep(0.3)
        key = stream.stream_key(bus.name)
        _, claimed, _ = await bus.redis.xautoclaim(key, "a", "second", 250)
        assert claimed == []

    bus.trouble = trouble
    assert await deliver(bus, "paid") == (["paid"], [])
