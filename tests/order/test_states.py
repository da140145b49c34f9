"""The state machine, and random histories of one order through the real saga and SQL."""

import asyncio
import random
import uuid
from collections import Counter
from contextlib import suppress
from itertools import product
from types import SimpleNamespace

import pytest

import shop_order
from shop_chassis.errors import Unavailable
from shop_chassis.events.outbox import Outbox
from shop_order.checkout import Checkout
from shop_order.domain import (
    TRANSITIONS,
    CardDeclined,
    Charge,
    Key,
    LeaseLost,
    OutOfStock,
    Progress,
    Purchase,
    Quote,
    Status,
)
from shop_order.idempotency import IdempotencyKeys
from shop_order.saga_repository import SagaRepository
from shop_order.store import Store

ALLOWED = {
    ("pending", "paid"),
    ("pending", "rejected"),
    ("paid", "shipped"),
    ("paid", "cancelled"),
}
EVENTS = {
    "paid": ["OrderPaid"],
    "rejected": ["OrderRejected"],
    "shipped": ["OrderPaid", "OrderShipped"],
    "cancelled": ["OrderPaid", "OrderRefunded"],
}


class FlakyServices:
    """Pricing, inventory and payment for one order. Any call may be lost on its way or back."""

    def __init__(self, chance):
        self.chance = chance
        self.flaky = True
        self.stock = self.money = self.charged = None

    async def _call(self, effect):
        await self._maybe_lose()
        result = effect()
        await self._maybe_lose()
        return result

    async def _maybe_lose(self):
        await asyncio.sleep(self.chance.choice([0, 0, 0.003]))
        if self.flaky and self.chance.random() < 0.15:
            raise Unavailable("service", "lost")

    async def quote(self, _):
        price = self.chance.randint(1, 10**6)
        return await self._call(lambda: Quote([price], price, 0, 0, 0, price))

    async def reserve(self, _):
        def effect():
            self.stock = self.stock or self.chance.choice(["held"] * 5 + ["refused"])
            return self.stock

        if await self._call(effect) != "held":
            raise OutOfStock("TEA")

    async def release(self, _):
        await self._call(lambda: setattr(self, "stock", "released"))

    async def charge(self, order):
        def effect():
            if self.money is None:
                assert self.stock == "held"
                self.money = self.chance.choice([Charge.SUCCEEDED] * 4 + [Charge.DECLINED])
                self.charged = order.total
            return self.money

        return await self._call(effect)

    async def void(self, _):
        def effect():
            self.money = self.money or Charge.VOIDED
            return self.money

        return await self._call(effect)

    async def refund(self, _):
        await self._call(lambda: setattr(self, "money", "refunded"))


@pytest.fixture
async def database(scratch_database):
    database = await scratch_database(shop_order)
    async with database.transaction("watch") as connection:
        await connection.execute("""
            CREATE TABLE moves (was text, became text);
            CREATE FUNCTION note_move() RETURNS trigger LANGUAGE plpgsql AS
                'BEGIN INSERT INTO moves VALUES (old.status, new.status); RETURN new; END';
            CREATE TRIGGER note AFTER UPDATE ON orders FOR EACH ROW
                WHEN (old.status <> new.status) EXECUTE FUNCTION note_move()""")
    return database


@pytest.fixture
def store(database):
    return Store(database, Outbox(database, lambda: None))


@pytest.fixture
def repository(database):
    return SagaRepository(database, Outbox(database, lambda: None), on_decided=[])


async def place(database, customer_id=None):
    key = Key(customer_id or str(uuid.uuid4()), uuid.uuid4().hex)
    purchase = Purchase(key, {"TEA": 1}, "", "", "tok_ok", "", None, "en", "")
    return (await IdempotencyKeys(database).claim([(purchase, None)]))[key].order


async def test_the_sql_makes_every_transition_of_the_domain_and_no_other(
    database, store, repository
):
    await place(database)
    (order,) = await repository.claim(1)
    changes = {
        Status.PAID: lambda: repository.mark_paid(order),
        Status.REJECTED: lambda: repository.reject(order, CardDeclined()),
        Status.SHIPPED: lambda: store.ship_or_cancel(order.id, Status.SHIPPED),
        Status.CANCELLED: lambda: store.ship_or_cancel(order.id, Status.CANCELLED),
    }
    made = set()
    for was, (wanted, change) in product(Status, changes.items()):
        await database.write("reset", "UPDATE orders SET status = $1, due_at = NULL", was)
        with suppress(LeaseLost):
            if await change() or wanted in (Status.PAID, Status.REJECTED):
                made.add((was, wanted))
        (stored,) = (await store.by_id([order.id])).values()
        assert stored.status == (wanted if (was, wanted) in made else was)
    assert made == ALLOWED == {(was, to) for was in TRANSITIONS for to in TRANSITIONS[was]}


async def test_the_next_attempt_starts_from_the_progress_of_the_last(database, repository):
    async def next_attempt(order):
        await repository.postpone(order, 0)
        return (await repository.claim(1))[0]

    await place(database)
    order = await next_attempt(*await repository.claim(1))
    assert order.progress is Progress.ACCEPTED
    await repository.store_quote(order, Quote([0], 0, 0, 0, 0, 0))
    order = await next_attempt(order)
    assert order.progress is Progress.QUOTED
    order.progress = Progress.RESERVED
    assert (await next_attempt(order)).progress is Progress.RESERVED


async def test_every_history_ends_with_money_stock_and_events_in_agreement(
    database, store, repository
):
    endings = Counter()
    for seed in range(120):
        status = await run_one_history(random.Random(seed), database, store, repository)
        endings[status] += 1
    assert endings.keys() == EVENTS.keys()
    assert set(map(tuple, await database.read("moves", "SELECT * FROM moves"))) == ALLOWED


async def run_one_history(chance, database, store, repository):
    services, queue = FlakyServices(chance), SimpleNamespace(expire_after=900)
    checkout = Checkout(
        repository, services, services, services, lambda: SimpleNamespace(queue=queue)
    )
    order = await place(database)

    async def work():
        """A worker takes the order, as if the last one's lease had run out."""
        await database.write("lapse", "UPDATE orders SET due_at = now() WHERE due_at IS NOT NULL")
        for leased in await repository.claim(1):
            with suppress(Unavailable, LeaseLost):
                await checkout.advance(leased)

    async with asyncio.TaskGroup() as tasks:
        for _ in range(chance.randint(1, 10)):
            match chance.choices(
                ["work", "expire", Status.CANCELLED, Status.SHIPPED], [8, 1, 2, 2]
            ):
                case ["work"]:
                    tasks.create_task(work())
                case ["expire"]:
                    queue.expire_after = 0
                case [status]:
                    tasks.create_task(store.ship_or_cancel(order.id, status))
            await asyncio.sleep(chance.choice([0, 0.002, 0.015]))
    services.flaky = False
    await work()

    (order,) = (await store.by_id([order.id])).values()
    kept = order.status in ("paid", "shipped")
    assert (services.money is Charge.SUCCEEDED, services.stock == "held") == (kept, kept)
    assert (services.money == "refunded") == order.refunded == (order.status == "cancelled")
    assert not kept or services.charged == order.amounts.total_minor
    events = await database.write("events", "DELETE FROM outbox RETURNING type")
    assert sorted(row["type"].split(".")[-1] for row in events) == EVENTS[order.status]
    return order.status


async def test_a_guest_s_orders_are_handed_over_a_few_at_a_time(database, store, monkeypatch):
    monkeypatch.setattr("shop_order.store.ADOPTED_AT_ONCE", 2)
    guest, customer = str(uuid.uuid4()), str(uuid.uuid4())
    for _ in range(5):
        await place(database, guest)
    assert [await store.adopt(guest, customer) for _ in range(3)] == [True, True, False]
    assert list(map(len, await store.histories([guest, customer], ["", ""]))) == [0, 5]
