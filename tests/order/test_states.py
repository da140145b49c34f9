"""Random histories of one order, through the real saga and SQL, with partners that misbehave."""

import asyncio
import random
import uuid
from collections import Counter
from contextlib import suppress
from types import SimpleNamespace

import pytest

import shop_order
from shop_chassis.errors import Unavailable
from shop_chassis.events.outbox import Outbox
from shop_order.checkout import Checkout
from shop_order.domain import Charge, LeaseLost, OutOfStock, Purchase, Quote, Status
from shop_order.leases import Leases
from shop_order.store import Store

ALLOWED = {
    "pending": {"paid", "rejected"},
    "paid": {"shipped", "cancelled"},
}
EVENTS = {
    "paid": ["OrderPaid"],
    "rejected": ["OrderRejected"],
    "shipped": ["OrderPaid", "OrderShipped"],
    "cancelled": ["OrderPaid", "OrderRefunded"],
}


class Partners:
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
            raise Unavailable("partner", "lost")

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
                self.money = self.chance.choice([Charge.TAKEN] * 4 + [Charge.DECLINED])
                self.charged = order.total
            return self.money

        return await self._call(effect)

    async def void(self, _):
        def effect():
            self.money = self.money or Charge.BARRED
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


async def test_every_history_ends_with_money_stock_and_events_in_agreement(database):
    outbox = Outbox(database, lambda: None)
    store, leases = Store(database, outbox), Leases(database, outbox, lambda _: None)
    endings = Counter()
    for seed in range(120):
        status = await live_one_history(random.Random(seed), database, store, leases)
        endings[status] += 1
    assert endings.keys() == EVENTS.keys()
    for was, became in await database.read("moves", "SELECT DISTINCT * FROM moves"):
        assert became in ALLOWED.get(was, ())


async def live_one_history(chance, database, store, leases):
    partners, queue = Partners(chance), SimpleNamespace(expire_after=900)
    checkout = Checkout(leases, partners, partners, partners, lambda: SimpleNamespace(queue=queue))
    purchase = Purchase(str(uuid.uuid4()), "k", {"TEA": 1}, "", "", "tok_ok", "", None, "en", "")
    (order,) = (await store.insert([(purchase, None)])).values()

    async def work():
        """A worker takes the order, as if the last one's lease had run out."""
        await database.write("lapse", "UPDATE orders SET due_at = now() WHERE due_at IS NOT NULL")
        for leased in await leases.claim(1):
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
                    tasks.create_task(store.leave_paid(order.id, status))
            await asyncio.sleep(chance.choice([0, 0.002, 0.015]))
    partners.flaky = False
    await work()

    (order,) = (await store.by_id([order.id])).values()
    kept = order.status in ("paid", "shipped")
    assert (partners.money is Charge.TAKEN, partners.stock == "held") == (kept, kept)
    assert (partners.money == "refunded") == order.refunded == (order.status == "cancelled")
    assert not kept or partners.charged == order.amounts.total_minor
    events = await database.write("events", "DELETE FROM outbox RETURNING type")
    assert sorted(row["type"].split(".")[-1] for row in events) == EVENTS[order.status]
    return order.status


async def test_a_guest_s_orders_are_handed_over_a_few_at_a_time(scratch_database, monkeypatch):
    monkeypatch.setattr("shop_order.store.ADOPTED_AT_ONCE", 2)
    database = await scratch_database(shop_order)
    store = Store(database, Outbox(database, lambda: None))
    guest, customer = str(uuid.uuid4()), str(uuid.uuid4())
    details = {"TEA": 1}, "rina@example.com", "Dhaka", "tok_ok", "", None, "en", ""
    await store.insert([(Purchase(guest, str(key), *details), None) for key in range(5)])
    assert [await store.adopt(guest, customer) for _ in range(3)] == [True, True, False]
    assert list(map(len, await store.histories([guest, customer], ["", ""]))) == [0, 5]
