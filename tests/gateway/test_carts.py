"""The cart's script, on a real Redis."""

from uuid import uuid4

import pytest

from shop.order.v1.order_pb2 import Line, Order
from shop_chassis.errors import Denied
from shop_gateway.facade.carts import Attempt, Carts, Quota
from shop_gateway.facade.sessions import LIFETIME, Session

HALF_AN_HOUR = pytest.approx(1800, abs=60)
THIRTY_DAYS = pytest.approx(LIFETIME, abs=60)


def shopper(email=""):
    return Session("", str(uuid4()), email)


def order_of(status, *skus):
    return Order(id="1", status=status, lines=[Line(sku=sku, quantity=1) for sku in skus])


async def begin(carts, owner):
    attempt = Attempt(owner.customer_id, (await carts.get(owner)).revision)
    assert attempt in (await carts.begin_checkout(owner, attempt)).unknown
    return attempt


async def lifetime(redis, owner):
    return await redis.client.ttl(f"cart:{owner.customer_id}")


async def admitted(carts, count, lines=1):
    """Those of `count` new guests who could fill a cart with that many lines."""
    guests = []
    for guest in (shopper() for _ in range(count)):
        try:
            await carts.restore(guest, order_of("paid", *(f"SKU-{n}" for n in range(lines))))
            guests.append(guest)
        except Denied as refusal:
            assert refusal.cause == "too-many-carts"
            assert not (await carts.get(guest)).revision
    return guests


async def test_every_change_can_be_repeated_after_all_the_later_ones(redis):
    carts, guest, member = Carts(redis), shopper(), shopper("rina@example.com")
    await carts.add(guest, "GHEE", 2)
    await carts.use_coupon(guest, "EID")
    await carts.set(member, "TEA", 5)
    await carts.merge(guest, member)
    await carts.restore(member, order_of("paid", "RICE"))
    await carts.set(member, "RICE", 0)
    await carts.settle(member, await begin(carts, member), order_of("paid", "GHEE", "TEA"))
    await carts.add(member, "GHEE", 1)
    before = await carts.get(member)
    assert (before.units, before.coupon) == ({"TEA": 4, "GHEE": 2}, "")

    for command in list(redis.sent):
        await redis(command)
    assert await carts.get(member) == before
    assert (await carts.get(guest)).units == {}


async def test_no_checkout_begins_while_another_is_unknown(redis):
    carts, guest = Carts(redis), shopper()
    await carts.add(guest, "GHEE", 1)
    first = await begin(carts, guest)
    await carts.add(guest, "TEA", 1)
    second = Attempt(guest.customer_id, (await carts.get(guest)).revision)
    assert (await carts.begin_checkout(guest, second)).unknown == [first]
    await carts.settle(guest, first, None)
    assert (await carts.begin_checkout(guest, second)).unknown == [second]


async def test_a_pending_orders_lines_leave_the_cart_and_come_back_if_it_is_rejected(redis):
    carts, guest = Carts(redis), shopper()
    await carts.add(guest, "GHEE", 1)
    attempt = await begin(carts, guest)
    await carts.settle(guest, attempt, order_of("pending", "GHEE"), seen=True)
    await carts.add(guest, "TEA", 1)
    assert (await carts.get(guest)).units == {"TEA": 1}
    await carts.settle(guest, attempt, order_of("rejected", "GHEE"))
    cart = await carts.get(guest)
    assert (cart.units, cart.earlier, cart.pending) == (
        {"TEA": 1, "GHEE": 1},
        {"1": "rejected"},
        [],
    )


async def test_a_cart_from_before_checkouts_were_noted_may_have_been_paid_for(redis):
    carts, guest, member = Carts(redis, Quota(slots=0)), shopper(), shopper("rina@example.com")
    for owner, revision in (guest, "aa"), (member, "bb"):
        stored = {"GHEE": "1:2", "#place": 1, "#revision": revision, "#ordered": "cc"}
        await redis.client.hset(f"cart:{owner.customer_id}", mapping=stored)
    await carts.merge(guest, member)
    cart = await carts.get(member)
    assert cart.units == {"GHEE": 4}
    assert set(cart.unknown) == {
        Attempt(guest.customer_id, "aa"),
        Attempt(member.customer_id, "bb"),
    }
    assert await lifetime(redis, member) == THIRTY_DAYS


async def test_a_flood_is_refused_soon_expires_and_leaves_other_carts_alone(redis):
    carts, early = Carts(redis, Quota(rate=0.001, burst=10, flood_threshold=3)), shopper()
    await carts.add(early, "GHEE", 1)
    flood = await admitted(carts, 20)
    assert len(flood) in (9, 10)
    assert [await lifetime(redis, each) for each in flood[3:9]] == [HALF_AN_HOUR] * 6

    for n in range(20):
        await carts.add(early, f"SKU-{n}", 1)
    assert await lifetime(redis, early) == THIRTY_DAYS
    await carts.add(shopper("rina@example.com"), "GHEE", 1)

    await redis.client.delete("carts-of-guests:drained-at")  # as time would
    await carts.add(flood[-1], "TEA", 1)
    assert await lifetime(redis, flood[-1]) == THIRTY_DAYS


async def test_full_carts_count_for_more_and_expired_ones_make_room(redis):
    carts, early = Carts(redis, Quota(slots=50)), shopper()
    await carts.add(early, "GHEE", 1)
    assert len(await admitted(carts, 10, lines=100)) == 3 + 4
    assert len(await admitted(carts, 12)) == 9
    await carts.restore(early, order_of("paid", *(f"SKU-{n}" for n in range(99))))
    assert await lifetime(redis, early) == THIRTY_DAYS

    brief = "carts-of-guests:brief"
    await redis.client.zadd(brief, dict.fromkeys(await redis.client.zrange(brief, 0, -1), 0))
    assert len(await admitted(carts, 1)) == 1


async def test_a_cart_cannot_grow_past_the_pools_and_can_always_shrink(redis):
    carts = Carts(redis, Quota(slots=2))
    first, _ = await admitted(carts, 3, lines=10)
    with pytest.raises(Denied):
        await carts.restore(first, order_of("paid", *(f"MORE-{n}" for n in range(20))))
    await carts.set(first, "SKU-0", 0)
    assert len((await carts.get(first)).units) == 9


async def test_removing_from_no_cart_makes_none(redis):
    await Carts(redis).set(shopper(), "GHEE", 0)
    await Carts(redis).use_coupon(shopper(), "")
    assert await redis.client.keys("cart[:s]*") == []


@pytest.mark.parametrize("status", ["pending", "paid"])
async def test_a_cart_with_only_news_of_an_order_holds_no_lasting_slot(redis, status):
    carts, guest = Carts(redis), shopper()
    await carts.add(guest, "GHEE", 1)
    await carts.settle(guest, await begin(carts, guest), order_of(status, "GHEE"))
    assert (await carts.get(guest)).earlier == {"1": status}
    assert await redis.client.zcard("carts-of-guests:lasting") == 0
    assert await lifetime(redis, guest) == HALF_AN_HOUR
    await carts.add(guest, "TEA", 1)
    assert await lifetime(redis, guest) == THIRTY_DAYS
