"""Event handlers that keep read models: a copy of the prices, sales, and "bought together".

A batch is added up first, so a hot product costs one row however many orders name it. Rows are
locked in sorted order, so replicas never deadlock.
"""

from collections import Counter

from asyncpg import Connection

from shop.order.v1.events_pb2 import OrderPaid
from shop.pricing.v1.events_pb2 import PriceChanged
from shop_catalog.domain import pairs
from shop_catalog.editing import lock_listings
from shop_chassis.events.inbox import Event, Handlers


async def copy_prices(connection: Connection, events: list[Event[PriceChanged]]) -> None:
    await lock_listings(connection)
    await connection.execute(
        """WITH newer AS (
               INSERT INTO prices SELECT DISTINCT ON (sku) *
               FROM unnest($1::text[], $2::bigint[], $3::bigint[]) AS e (sku, price_minor, version)
               ORDER BY sku, version DESC
               ON CONFLICT (sku) DO UPDATE
               SET price_minor = excluded.price_minor, version = excluded.version
               WHERE prices.version < excluded.version
               RETURNING (SELECT id FROM products WHERE sku = new.sku), price_minor)
           UPDATE listings SET price_minor = newer.price_minor FROM newer
           WHERE listings.id = newer.id""",
        [event.message.sku for event in events],
        [event.message.price_minor for event in events],
        [event.message.version for event in events],
    )


async def count_sales(connection: Connection, events: list[Event[OrderPaid]]) -> None:
    units: Counter[str] = Counter()
    together: Counter[tuple[str, str]] = Counter()
    for event in events:
        order = event.message.order
        for line in order.lines:
            units[line.sku] += line.quantity
        together.update(pairs(order.id, [line.sku for line in order.lines]))
    await connection.execute(
        """INSERT INTO sales SELECT * FROM unnest($1::text[], $2::bigint[]) ORDER BY 1
           ON CONFLICT (sku) DO UPDATE SET units = sales.units + excluded.units""",
        list(units),
        list(units.values()),
    )
    if together:
        await connection.execute(
            """INSERT INTO pairs
               SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[]) ORDER BY 1, 2
               ON CONFLICT (sku, other) DO UPDATE SET orders = pairs.orders + excluded.orders""",
            *zip(*together, strict=True),
            list(together.values()),
        )


PRICING_EVENTS: Handlers = {PriceChanged: copy_prices}
ORDER_EVENTS: Handlers = {OrderPaid: count_sales}
