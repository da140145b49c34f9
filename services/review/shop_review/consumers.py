"""Event handlers that keep a read model of who bought what.

Each handler only adds a fact, and `store.py` joins the facts when it reads. So it makes no
difference which comes first: the review, the purchase, or the guest's signing in.
"""

from asyncpg import Connection

from shop.order.v1.events_pb2 import GuestAdopted, OrderPaid
from shop_chassis.events.inbox import Event, Handlers


async def record_purchases(connection: Connection, events: list[Event[OrderPaid]]) -> None:
    orders = [event.message.order for event in events]
    lines = [(order, line) for order in orders for line in order.lines]
    await connection.execute(
        "INSERT INTO purchases SELECT * FROM unnest($1::uuid[], $2::uuid[], $3::text[])",
        [order.id for order, _ in lines],
        [order.customer_id for order, _ in lines],
        [line.sku for _, line in lines],
    )


async def record_adoptions(connection: Connection, events: list[Event[GuestAdopted]]) -> None:
    await connection.execute(
        """INSERT INTO adoptions SELECT * FROM unnest($1::uuid[], $2::uuid[]) ORDER BY 1, 2
           ON CONFLICT DO NOTHING""",
        [event.message.customer_id for event in events],
        [event.message.guest_id for event in events],
    )


ORDER_EVENTS: Handlers = {OrderPaid: record_purchases, GuestAdopted: record_adoptions}
