import itertools
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from shop.notification.v1.notification_pb2 import ListMessagesRequest, MarkReadRequest
from shop.order.v1.events_pb2 import GuestAdopted, OrderPaid, OrderRefunded, OrderShipped
from shop_chassis.errors import Invalid
from shop_notification.rpc import NotificationRpc
from tests.notification.doubles import an_order, envelope


async def page(database, customer_id, cursor=""):
    asked = ListMessagesRequest(customer_id=customer_id, cursor=cursor)
    return await NotificationRpc(database).list_messages(asked)


async def test_an_event_delivered_twice_is_one_message_and_one_mail(database, inbox):
    order = an_order()
    paid = envelope(OrderPaid(order=order))
    await inbox.receive([paid, paid])
    await inbox.receive([paid])
    (message,) = (await page(database, order.customer_id)).messages
    assert (message.order_id, message.read) == (order.id, False)
    assert "৳182.21" in message.body
    assert len(await database.read("test", "SELECT FROM outgoing")) == 1


async def test_an_account_gets_its_guests_messages_in_whatever_order_events_arrive(database, inbox):
    for arrival in itertools.permutations(range(3)):
        order, account = an_order(), str(uuid.uuid4())
        happened = [
            envelope(OrderPaid(order=order)),
            envelope(OrderShipped(order=order)),
            envelope(GuestAdopted(guest_id=order.customer_id, customer_id=account)),
        ]
        for place in arrival:
            await inbox.receive([happened[place]])
        subjects = [each.subject for each in (await page(database, account)).messages]
        assert [each.split(" ", 2)[2] for each in subjects] == ["is on its way", "is confirmed"]


async def test_paging_gives_each_message_once_even_where_times_are_equal(database, inbox):
    guest, account, start = str(uuid.uuid4()), str(uuid.uuid4()), datetime.now(UTC)
    orders = [an_order(customer_id=(guest, account)[n % 2]) for n in range(45)]
    times = {each.id: start + timedelta(microseconds=n // 7) for n, each in enumerate(orders)}
    await inbox.receive([envelope(OrderRefunded(order=each), times[each.id]) for each in orders])
    await inbox.receive([envelope(GuestAdopted(guest_id=guest, customer_id=account))])

    pages = [await page(database, account)]
    while pages[-1].next_cursor:
        pages.append(await page(database, account, pages[-1].next_cursor))
    listed = [message.order_id for each in pages for message in each.messages]
    assert [len(each.messages) for each in pages] == [20, 20, 5]
    assert sorted(listed) == sorted(times)
    assert [times[each] for each in listed] == sorted(times.values(), reverse=True)


async def test_only_its_owner_marks_a_message_read(database, inbox):
    order = an_order()
    await inbox.receive([envelope(OrderPaid(order=order))])
    (message,) = (await page(database, order.customer_id)).messages
    for who, read in (str(uuid.uuid4()), False), (order.customer_id, True):
        asked = MarkReadRequest(customer_id=who, message_ids=[message.id])
        await NotificationRpc(database).mark_read(asked)
        assert (await page(database, order.customer_id)).messages[0].read is read


async def test_a_made_up_cursor_is_refused(database):
    with pytest.raises(Invalid, match="next_cursor"):
        await page(database, str(uuid.uuid4()), "page-2")
