"""Create a coupon or change its terms. Its count of uses stays as it is."""

from dataclasses import astuple

from asyncpg import Connection

from shop_chassis.errors import NotFound
from shop_pricing.domain import Coupon

# The no-op update locks the row, so the second of two concurrent creates finds the first's.
_CREATE_OR_LOCK = """
    INSERT INTO coupons VALUES ($1, $2, $3, $4, $5, $6)
    ON CONFLICT (code) DO UPDATE SET active = coupons.active
    RETURNING old.code IS NULL, new.*"""
_UPDATE = """
    UPDATE coupons SET (percent_off, amount_off_minor, min_subtotal_minor, max_uses, active)
                     = ($2, $3, $4, $5, $6)
    WHERE code = $1 RETURNING *"""


async def put_coupon(
    connection: Connection,
    coupon: Coupon,
    *,
    only_if_new: bool = False,
    expected: Coupon | None = None,
) -> tuple[Coupon, bool]:
    """Returns the coupon as it is stored, and whether it was created. Call it in a transaction."""
    coupon.check()
    created, *columns = await connection.fetchrow(_CREATE_OR_LOCK, *astuple(coupon)[:6])
    stored = Coupon(*columns)
    if created and expected:
        raise NotFound("unknown-coupon", f"There is no coupon {coupon.code}.")
    if created or only_if_new:
        return stored, created
    if expected:
        coupon = stored.merged(expected, coupon)
    return Coupon(**await connection.fetchrow(_UPDATE, *astuple(coupon)[:6])), False
