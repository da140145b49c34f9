"""Carts, in Redis. Each change is one run of carts.lua, and gives the cart a new revision.

Every change is idempotent, whatever came in between. An edit stores its outcome under the revision
that its caller picked, and a retry returns that outcome. A checkout is recorded in the cart before
its order is placed, and settling it removes the record, so it is settled once.

A revision's first 16 digits change only when the shopper edits the lines. A coupon or a checkout
keeps them and adds 16 of its own.
"""

import hashlib
import math
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from shop.order.v1.order_pb2 import Order
from shop_chassis import deadline
from shop_chassis.calls.redis import Commands
from shop_chassis.errors import Denied, Invalid
from shop_gateway.facade.sessions import LIFETIME, Session
from shop_gateway.fields import MAX_LINES, MAX_UNITS

LONGEST_REQUEST = 60  # seconds

_SCRIPT = b"".join(
    Path(__file__).with_name(name).read_bytes() for name in ("cart_quota.lua", "carts.lua")
)


@dataclass(frozen=True, slots=True)
class Quota:
    """The limits on all guests' carts together, and again on all accounts'. See cart_quota.lua."""

    slots: int = 20_000  # in each of the two pools
    rate: float = 20  # new carts a second
    burst: int = 5000  # new carts at once. The largest load test has 3,000 shoppers
    flood_threshold: int = 1000  # new carts at once, past which they get the brief lifetime
    lifetime: int = LIFETIME
    brief_lifetime: int = 30 * 60


QUOTA = Quota()


@dataclass(frozen=True, slots=True)
class Attempt:
    """A checkout of one revision of a cart."""

    payer_id: str  # a guest's stays, when the cart is merged into an account's
    revision: str

    @property
    def key(self) -> str:
        """The order's idempotency key."""
        return f"cart-{self.revision}"

    def successor(self) -> "Attempt":
        """The cart's revision after this checkout, if nothing else changes it."""
        ending = hashlib.sha256(self.revision.encode()).hexdigest()[:16]
        return Attempt(self.payer_id, self.revision[:16] + ending)

    def has_lines_of(self, other: "Attempt") -> bool:
        return self.revision[:16] == other.revision[:16]


@dataclass(slots=True)
class Cart:
    units: dict[str, int] = field(default_factory=dict)  # by SKU, in the order added
    revision: str = ""
    coupon: str = ""
    unknown: list[Attempt] = field(default_factory=list)  # their lines are still in the cart
    pending: list[Attempt] = field(default_factory=list)  # their lines come back if rejected
    earlier: dict[str, str] = field(default_factory=dict)  # to tell the shopper: status by id
    emptied_by: Attempt | None = None
    in_flight: bool = False  # a request to pay for it may still be running

    def attempt_at(self, revision: str) -> Attempt | None:
        noted = *self.unknown, *self.pending, self.emptied_by
        return next((each for each in noted if each and each.revision == revision), None)


class Carts:
    def __init__(self, redis: Commands, quota: Quota = QUOTA) -> None:
        self.dependency = redis.dependency
        self._redis = redis
        self._quota = quota

    async def get(self, owner: Session) -> Cart:
        """As stored. `Checkout.settled_cart` is the one to show."""
        return _parse((await self._redis(("HGETALL", _key(owner)))).items())

    async def add(self, owner: Session, sku: str, units: int) -> None:
        await self._edit(owner, "add", sku, units)

    async def set(self, owner: Session, sku: str, units: int) -> None:
        """0 removes the line."""
        await self._edit(owner, "set", sku, units)

    async def restore(self, owner: Session, order: Order) -> None:
        """Make the cart hold at least the order's lines, so that doing it twice doubles nothing."""
        await self._edit(owner, "restore", _units(order))

    async def use_coupon(self, owner: Session, code: str) -> None:
        """An empty code removes the coupon."""
        await self._edit(owner, "coupon", code)

    async def merge(self, guest: Session, owner: Session) -> None:
        """Units add up to the limit, and the lines that a full cart has no room for are dropped."""
        await self._edit(owner, "merge", _key(guest))

    async def discard(self, owner: Session) -> None:
        await self._run(owner, "discard")

    async def begin_checkout(self, owner: Session, attempt: Attempt) -> Cart:
        """Note the attempt as unknown, if the cart is at its revision and no other is unknown."""
        left = max(1, math.ceil(min(deadline.remaining(), LONGEST_REQUEST)))
        stored = await self._run(owner, "begin_checkout", _field(attempt), attempt.revision, left)
        return _parse(zip(stored[::2], stored[1::2], strict=True))

    async def settle(
        self, owner: Session, attempt: Attempt, order: Order | None, *, seen: bool = False
    ) -> None:
        """Apply what became of an attempt. None means that it can never make an order.

        An order's lines leave the cart unless it is rejected, and what was added since stays.
        The cart shows a notice about the order, unless the shopper has `seen` it.
        """
        order = order or Order()
        outcome = {
            "id": order.id,
            "status": order.status,
            "units": _units(order),
            "coupon": order.coupon,
            "seen": seen,
        }
        revisions = attempt.revision, attempt.successor().revision
        await self._run(owner, "settle", _field(attempt), *revisions, outcome)

    async def _edit(self, owner: Session, *arguments: object) -> None:
        match await self._run(owner, "edit", *arguments):
            case b"full":
                raise Invalid("cart-full", f"A cart holds {MAX_LINES} different products at most.")
            case b"too many":
                raise Invalid(
                    "too-many-units", f"A cart holds {MAX_UNITS:,} of one product at most."
                )
            case b"no room" if owner.signed_in:
                raise Denied("too-many-carts", "The shop has too many carts. Try again shortly.")
            case b"no room":
                raise Denied(
                    "too-many-carts",
                    "The shop has too many guests' carts. Sign in, or try again shortly.",
                )

    async def _run(self, owner: Session, step: str, *arguments: object) -> Any:
        revision = secrets.token_hex(8)
        request = {
            "step": step,
            "arguments": arguments,
            "revision": revision,
            "pools": "carts-of-accounts" if owner.signed_in else "carts-of-guests",
            "quota": self._quota,
            "most_lines": MAX_LINES,
            "most_units": MAX_UNITS,
        }
        keys = _key(owner), f"cart-edit:{revision}"
        return await self._redis(("EVAL", _SCRIPT, len(keys), *keys, orjson.dumps(request)))


def _key(owner: Session) -> str:
    return f"cart:{owner.customer_id}"


def _field(attempt: Attempt) -> str:
    return f"#checkout:{attempt.payer_id}:{attempt.revision}"


def _units(order: Order) -> list[tuple[str, int]]:
    return [(line.sku, line.quantity) for line in order.lines]


def _parse(stored: Iterable[tuple[bytes, bytes]]) -> Cart:
    cart, lines = Cart(), []
    for raw_name, raw_value in stored:
        name, value = raw_name.decode(), raw_value.decode()
        if name[0] != "#":
            place, quantity = value.split(":")
            lines.append((int(place), name, int(quantity)))
            continue
        match name.split(":"):
            case ["#revision"]:
                cart.revision = value
            case ["#coupon"]:
                cart.coupon = value
            case ["#checkout", payer_id, revision]:
                attempts = cart.pending if value == "pending" else cart.unknown
                attempts.append(Attempt(payer_id, revision))
            case ["#in-flight"]:
                cart.in_flight = True
            case ["#last-checkout"]:
                cart.emptied_by = Attempt(*value.split(":"))
            case ["#earlier", order_id]:
                cart.earlier[order_id] = value
    cart.units = {sku: quantity for _, sku, quantity in sorted(lines)}
    return cart
