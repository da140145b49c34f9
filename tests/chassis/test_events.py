"""The outbox, relay, consumer and inbox, one round at a time, on real Postgres and Redis."""

from datetime import timedelta

import pytest
from google.protobuf.wrappers_pb2 import StringValue

from shop_chassis.errors import Unavailable
from shop_chassis.events import consumer, stream
from shop_chassis.events.consumer import Consumer
from shop_chassis.events.inbox import Inbox
from shop_chassis.events.outbox import Outbox
from shop_chassis.events.relay import Relay
from shop_chassis.faults import Faults
from shop_chassis.redis_client import open_redis
from tests.catalog.metered import Metered
from tests.clients import unique


class Road:
    """A producer, and any number of consumers that write what they receive to `effects`."""

    def __init__(self, database, redis, scratch_database):
        self.name = unique("producer")
        self.database = database
        self.redis = redis
        self.relay = Relay(self.name, database, redis, Faults("", ""), retention=timedelta(0))
        self.outage = False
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

        inbox = Inbox(self.name, database, {StringValue: handle})
        return Consumer(self.name, group, instance, self.redis, inbox, Faults("", ""))

    async def publish_again(self):
        await self.database.write("forget", "UPDATE outbox SET epoch = NULL")
        await self.relay.publish()


async def column(database, table, name="word"):
    return sorted(row[0] for row in await database.read("test", f"SELECT {name} FROM {table}"))


@pytest.fixture
async def road(stores, scratch_database, monkeypatch):
    monkeypatch.setattr(consumer, "BLOCK_MS", 1)
    async with open_redis(stores.redis_url(), None, timeout=3) as redis:
        yield Road(await scratch_database(), redis, scratch_database)


async def test_an_event_is_stored_only_if_its_transaction_commits(road):
    with pytest.raises(RuntimeError):
        await road.emit("never", fail=True)
    assert await column(road.database, "outbox", "id") == []


async def test_an_event_published_twice_takes_effect_once(road):
    database, reader = await road.subscribe("a")
    await road.emit("paid")
    await road.relay.publish()
    await road.publish_again()
    await reader.consume()
    await road.publish_again()
    await reader.consume()
    assert await column(database, "effects") == ["paid"]


async def test_a_poison_event_becomes_a_dead_letter_and_the_rest_carry_on(road):
    database, reader = await road.subscribe("a")
    await road.emit("one", "poison", "two")
    await road.relay.publish()
    await reader.consume()
    assert await column(database, "effects") == ["one", "two"]
    assert len(await column(database, "dead_letters", "error")) == 1


async def test_an_outage_makes_no_dead_letter(road):
    database, reader = await road.subscribe("a")
    await road.emit("paid")
    await road.relay.publish()
    road.outage = True
    for _ in range(5):
        with pytest.raises(Unavailable):
            await reader.consume()
    road.outage = False
    await reader.consume()
    assert await column(database, "effects") == ["paid"]
    assert await column(database, "dead_letters", "error") == []


async def test_another_replica_takes_over_and_the_first_does_no_harm_on_waking(road, monkeypatch):
    monkeypatch.setattr(consumer, "ABANDONED_AFTER_MS", 0)
    database, frozen = await road.subscribe("a")
    await road.emit("paid")
    await road.relay.publish()
    road.outage = True
    with pytest.raises(Unavailable):
        await frozen.consume()
    road.outage = False
    await road.consumer("a", "second", database).maintain()
    assert await column(database, "effects") == ["paid"]
    await frozen.consume()
    assert await column(database, "effects") == ["paid"]


async def test_a_row_is_pruned_only_after_every_group_has_acknowledged_it(road):
    (database, quick), (_, slow) = await road.subscribe("a"), await road.subscribe("b")
    await road.emit("paid")
    await road.relay.publish()
    await quick.consume()
    await road.relay.maintain()
    await quick.maintain()
    assert len(await column(road.database, "outbox", "id")) == 1
    assert len(await column(database, "inbox", "event_id")) == 1

    await slow.consume()
    for _ in range(2):  # the second round moves the horizon past the pruned row
        await road.relay.maintain()
    await quick.maintain()
    assert await column(road.database, "outbox", "id") == []
    assert await column(database, "inbox", "event_id") == []
    assert await road.redis.xlen(stream.stream_key(road.name)) == 0


async def test_what_an_emptied_redis_lost_is_published_again(road):
    (first_database, first), (second_database, second) = [await road.subscribe(g) for g in "ab"]
    await road.emit("paid")
    await road.relay.publish()
    await first.consume()
    await road.relay.maintain()

    await road.redis.delete(*await road.redis.keys(f"events:{road.name}*"))
    for _ in range(2):  # the second consumer is away all this while
        await road.relay.maintain()
        await road.relay.publish()
        await first.consume()
    await road.relay.maintain()
    await second.consume()
    assert await column(first_database, "effects") == ["paid"]
    assert await column(second_database, "effects") == ["paid"]


async def test_the_relay_s_upkeep_does_not_read_what_a_stopped_consumer_holds_back(road):
    await road.subscribe("stopped")
    await road.emit(*map(str, range(2000)))
    while await road.relay.publish():
        pass
    await road.database.write("as autovacuum would", "VACUUM outbox")
    async with road.database.transaction("metered") as connection:
        meter = Metered(connection)
        relay = Relay(road.name, meter, road.redis, Faults("", ""))
        before = await meter.entries_read()
        await relay.maintain()
        assert await meter.entries_read() - before < 50
