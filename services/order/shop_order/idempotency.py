"""Idempotency keys: a customer's key makes one order at most, however often it is sent.

The key is claimed in the statement that inserts its order. Of any number of racing requests, the
primary key of `order_keys` lets one through, and the others read the order that it made. The order
keeps a fingerprint of its request, which tells a replay from a key reused for something else.

The limit: keys never expire, so they take up space for as long as their orders do.
"""

import hashlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

import orjson
from asyncpg import Record

from shop.order.v1.order_pb2 import Order, Placement, Refusal
from shop_chassis.database import Database
from shop_order import rows
from shop_order.domain import Key, Purchase, Rejection, Status

KEY_REUSED = Refusal(cause="key-reused", message="That idempotency key was used for another order.")
KEY_FENCED = Refusal(cause="key-fenced", message="That idempotency key has been given up.")

_COLUMNS = f"{rows.COLUMNS}, placed_by::text, idempotency_key, fingerprint"


class Stored(NamedTuple):
    order: Order
    fingerprint: bytes  # of the request that made the order


def check(purchase: Purchase, stored: Stored | None) -> Placement:
    """The idempotency check: what to answer, given the order that the purchase's key has."""
    if stored is None:  # the key is claimed and has no order, so `fence` claimed it
        return Placement(refusal=KEY_FENCED)
    if stored.fingerprint != fingerprint(purchase):
        return Placement(refusal=KEY_REUSED)
    return Placement(order=stored.order)


def fingerprint(purchase: Purchase) -> bytes:
    """Fingerprints are stored, so a change here would refuse the replays of earlier orders."""
    details = purchase.email, purchase.address, purchase.card, purchase.coupon
    asked = sorted(purchase.units.items()), *details, purchase.expected_total
    return hashlib.sha256(ascii(asked).encode()).digest()[:16]


class IdempotencyKeys:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def claim(self, new: Sequence[tuple[Purchase, Rejection | None]]) -> dict[Key, Stored]:
        """Claim each key and insert its order. Returns only those whose key was free."""
        if not new:
            return {}
        table = [_new_row(purchase, rejection) for purchase, rejection in new]
        columns = ", ".join(table[0])
        # Keys are claimed in sorted order, so that two instances' batches cannot deadlock.
        inserted = await self._database.write(
            "order.accept",
            f"""WITH asked AS (SELECT {columns} FROM json_populate_recordset(NULL::orders, $1)),
                claimed AS (
                    INSERT INTO order_keys SELECT placed_by, idempotency_key FROM asked
                    ORDER BY placed_by, idempotency_key ON CONFLICT DO NOTHING RETURNING *)
                INSERT INTO orders (customer_id, due_at, {columns})
                SELECT placed_by, now(), {columns}
                FROM claimed JOIN asked USING (placed_by, idempotency_key)
                ON CONFLICT DO NOTHING RETURNING {_COLUMNS}""",
            orjson.dumps(table).decode(),
        )
        return _by_key(inserted)

    async def find(self, keys: Collection[Key]) -> dict[Key, Stored]:
        if not keys:
            return {}
        found = await self._database.read(
            "order.by_key",
            f"""SELECT {_COLUMNS} FROM orders
                JOIN unnest($1::uuid[], $2::text[]) AS asked (placed_by, idempotency_key)
                USING (placed_by, idempotency_key)""",
            *zip(*keys, strict=True),
        )
        return _by_key(found)

    async def fence(self, key: Key) -> None:
        """Claim the key without an order, so that a request still on its way cannot make one.

        This waits for an insert that holds the key, so what `find` says afterwards cannot change.
        """
        sql = "INSERT INTO order_keys VALUES ($1, $2) ON CONFLICT DO NOTHING"
        await self._database.write("order.fence", sql, *key)


def _new_row(purchase: Purchase, rejection: Rejection | None) -> dict[str, object]:
    return {
        "placed_by": purchase.key.customer_id,
        "idempotency_key": purchase.key.text,
        "fingerprint": rf"\x{fingerprint(purchase).hex()}",
        "traceparent": purchase.traceparent,
        "skus": list(purchase.units),
        "quantities": list(purchase.units.values()),
        "email": purchase.email,
        "address": purchase.address,
        "card": purchase.card,
        "coupon": purchase.coupon,
        "expected_total": purchase.expected_total,
        "language": purchase.language,
        "status": Status.REJECTED if rejection else Status.PENDING,
        "rejection_cause": rejection and rejection.cause,
        "rejection_message": rejection and str(rejection),
        "rejection_details": rejection and rejection.details,
    }


def _by_key(found: list[Record]) -> dict[Key, Stored]:
    return {
        Key(row["placed_by"], row["idempotency_key"]): Stored(rows.order(row), row["fingerprint"])
        for row in found
    }
