import asyncio
import random
import uuid
from datetime import UTC, datetime
from itertools import permutations

import pytest

import shop_review
from shop.order.v1.events_pb2 import GuestAdopted, OrderPaid
from shop.review.v1 import review_pb2 as pb
from shop_chassis.changes.log import ChangeLog
from shop_chassis.errors import Invalid, NotFound
from shop_chassis.events.inbox import Event
from shop_review.consumers import ORDER_EVENTS
from shop_review.rpc import ReviewRpc
from tests.catalog.metered import Metered


def new_id():
    return str(uuid.uuid4())


def paid(customer, *skus):
    lines = [{"sku": sku, "quantity": 2} for sku in skus]
    return OrderPaid(order={"id": new_id(), "customer_id": customer, "lines": lines})


class Reviews:
    def __init__(self, database):
        self.database = database
        self.rpc = ReviewRpc(database, ChangeLog(database))

    async def put(self, customer, rating=5, text="", sku="TEA"):
        return await self.rpc.put_review(
            pb.PutReviewRequest(
                sku=sku, customer_id=customer, author="Rina", rating=rating, text=text
            )
        )

    async def page(self, sku="TEA", cursor=""):
        request = pb.ListReviewsRequest(queries=[{"sku": sku, "cursor": cursor}])
        return (await self.rpc.list_reviews(request)).pages[0]

    async def summary(self):
        page = await self.page()
        return page.count, page.average_rating, [review.text for review in page.reviews]

    async def all(self, cursor=""):
        return await self.rpc.list_all_reviews(pb.ListAllReviewsRequest(cursor=cursor))

    async def hide(self, review_id, hidden=True):
        request = pb.ModerateReviewRequest(review_id=review_id, hidden=hidden)
        return (await self.rpc.moderate_review(request)).review

    async def hear(self, message):
        async with self.database.transaction("test") as connection:
            event = Event(uuid.uuid4(), message, datetime.now(UTC), "")
            await ORDER_EVENTS[type(message)](connection, [event])


@pytest.fixture
async def reviews(scratch_database):
    return Reviews(await scratch_database(shop_review))


async def test_a_second_review_replaces_the_first(reviews):
    rina = new_id()
    first = await reviews.put(rina, 5, "good")
    await reviews.put(new_id(), 4, "fine")
    assert (await reviews.put(rina, 5, "good")).review == first.review
    assert await reviews.summary() == (2, 4.5, ["fine", "good"])

    second = await reviews.put(rina, 1, "went stale")
    assert (first.created, second.created, second.review.id) == (True, False, first.review.id)
    assert await reviews.summary() == (2, 2.5, ["went stale", "fine"])


async def test_a_hidden_review_does_not_count_and_rewriting_it_does_not_bring_it_back(reviews):
    rina = new_id()
    rude = (await reviews.put(rina, 1, "rude")).review
    for _ in range(2):
        assert (await reviews.hide(rude.id)).hidden
        assert await reviews.summary() == (0, 0, [])
    await reviews.put(new_id(), 5, "good")
    assert (await reviews.put(rina, 2, "polite")).review.hidden
    assert await reviews.summary() == (1, 5, ["good"])
    assert [each.hidden for each in (await reviews.all()).reviews] == [True, False]

    await reviews.hide(rude.id, hidden=False)
    assert await reviews.summary() == (2, 3.5, ["polite", "good"])


async def test_the_rating_agrees_with_the_reviews_after_a_race(reviews):
    customers, chance = [new_id() for _ in range(6)], random.Random(1)

    async def meddle():
        put = await reviews.put(chance.choice(customers), chance.randint(1, 5))
        await reviews.hide(put.review.id, hidden=chance.random() < 0.3)
        return put.created

    assert sum(await asyncio.gather(*(meddle() for _ in range(80)))) == 6
    page = await reviews.page()
    assert page.count == len(page.reviews)
    assert page.average_rating * page.count == pytest.approx(sum(r.rating for r in page.reviews))


async def test_pages_visit_each_review_once_newest_first(reviews):
    for n in range(60):
        await reviews.put(new_id(), text=str(n), sku=["SALT", "TEA", "WHEAT"][n % 3])
    first = await reviews.page()
    await reviews.put(new_id(), text="meanwhile")
    second = await reviews.page(cursor=first.next_cursor)
    assert [int(r.text) for r in [*first.reviews, *second.reviews]] == list(range(58, 0, -3))
    assert (second.next_cursor, second.count) == ("", 21)
    past_the_end = await reviews.page(cursor="1")
    assert (list(past_the_end.reviews), past_the_end.count) == ([], 21)

    first = await reviews.all()
    second = await reviews.all(first.next_cursor)
    assert [int(r.text) for r in [*first.reviews[1:], *second.reviews]] == list(range(59, -1, -1))


async def test_a_batch_is_answered_product_for_product(reviews):
    await reviews.put(new_id(), 3)
    request = pb.ListReviewsRequest(queries=[{"sku": sku} for sku in ("SALT", "TEA", "TEA")])
    pages = (await reviews.rpc.list_reviews(request)).pages
    assert [(page.count, len(page.reviews)) for page in pages] == [(0, 0), (1, 1), (1, 1)]


async def test_only_the_buyer_of_that_product_is_verified(reviews):
    rina = new_id()
    await reviews.hear(paid(rina, "TEA", "MILK"))
    assert (await reviews.put(rina)).review.verified
    assert not (await reviews.put(rina, sku="SALT")).review.verified
    assert not (await reviews.put(new_id())).review.verified


async def test_a_guests_purchase_verifies_in_whatever_order_things_happen(reviews):
    for n, steps in enumerate(permutations(["review", "buy", "sign in"])):
        guest, rina, sku = new_id(), new_id(), f"P{n}"
        for step in steps:
            assert not any(review.verified for review in (await reviews.page(sku)).reviews)
            if step == "review":
                await reviews.put(rina, sku=sku)
            elif step == "buy":
                await reviews.hear(paid(guest, sku))
            else:
                await reviews.hear(GuestAdopted(guest_id=guest, customer_id=rina))
        assert (await reviews.page(sku)).reviews[0].verified, steps


async def test_an_event_applied_twice_shows_in_the_purchases(reviews):
    order = paid(new_id(), "TEA", "MILK")
    await reviews.hear(order)
    await reviews.hear(order)
    assert len(await reviews.database.read("test", "SELECT * FROM purchases")) == 4


async def test_bad_input_is_refused_and_changes_nothing(reviews):
    for rating, text in (0, ""), (6, ""), (5, "a" * 2001), (5, "nul\0"):
        with pytest.raises(Invalid):
            await reviews.put(new_id(), rating, text)
    for cursor in "x", "-1", "৫", "9" * 19:
        with pytest.raises(Invalid, match="cursor"):
            await reviews.page(cursor=cursor)
    with pytest.raises(NotFound):
        await reviews.hide(new_id())
    assert await reviews.summary() == (0, 0, [])


async def test_a_page_reads_as_little_among_10_000_reviews_as_among_20(reviews):
    for _ in range(20):
        await reviews.put(new_id(), sku="SALT")
    async with reviews.database.transaction("test") as connection:
        await connection.execute("""
            INSERT INTO reviews (sku, customer_id, author, rating, text)
            SELECT 'TEA', uuidv4(), 'Rina', 4, '' FROM generate_series(1, 10000);
            INSERT INTO ratings VALUES ('TEA', 10000, 40000);
            ANALYZE reviews""")
        meter = Metered(connection)
        for sku in ["TEA", "SALT"] * 5:  # often enough for Postgres to cache a plan
            before = await meter.entries_read()
            assert len((await Reviews(meter).page(sku)).reviews) == 10
            assert await meter.entries_read() - before < 20
