"""Carts, in Redis. Each change is one script, and gives the cart a new revision.

The caller picks that revision, so a change that is sent twice finds its own mark and stops. Only
the latest mark is kept, so a repeat that comes after some other change takes effect again.
"""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from shop_chassis.calls.redis import Commands
from shop_chassis.errors import Invalid
from shop_gateway.facade.sessions import LIFETIME
from shop_gateway.fields import MOST_LINES, MOST_UNITS

# A cart is a hash: each SKU's "PLACE:QUANTITY", and fields that start with "#".
_PRELUDE = f"""
    local cart, revision, outcome = KEYS[1], ARGV[1], 'ok'
    if redis.call('HGET', cart, '#revision') == revision then return 'ok' end
    local function read(key, sku)
        local place, units = string.match(redis.call('HGET', key, sku) or '', '(%d+):(%d+)')
        return tonumber(units) or 0, place
    end
    local function write(sku, units)
        local _, place = read(cart, sku)
        if units <= 0 then return redis.call('HDEL', cart, sku) end
        if not place then
            local lines = redis.call('HLEN', cart)
            for _, field in ipairs({{'#place', '#revision', '#ordered', '#coupon'}}) do
                lines = lines - redis.call('HEXISTS', cart, field)
            end
            if lines >= {MOST_LINES} then return false end
            place = redis.call('HINCRBY', cart, '#place', 1)
        end
        return redis.call('HSET', cart, sku, place .. ':' .. math.min(units, {MOST_UNITS}))
    end
"""
_FINISH = f"""
    redis.call('HSET', cart, '#revision', revision)
    redis.call('EXPIRE', cart, {LIFETIME})
    return outcome
"""
_SET = "if not write(ARGV[2], tonumber(ARGV[3])) then return 'full' end"
_ADD = f"""
    local units = read(cart, ARGV[2]) + ARGV[3]
    if units > {MOST_UNITS} then return 'too many' end
    if not write(ARGV[2], units) then return 'full' end
"""
_RESTORE = """
    for i = 2, #ARGV, 2 do
        local units = math.max(read(cart, ARGV[i]), tonumber(ARGV[i + 1]))
        if not write(ARGV[i], units) then outcome = 'full' end
    end
"""
_COUPON = "redis.call('HSET', cart, '#coupon', ARGV[2])"
_MERGE = """
    local coupon = redis.call('HGET', KEYS[2], '#coupon')
    if coupon and coupon ~= '' then redis.call('HSET', cart, '#coupon', coupon) end
    for _, sku in ipairs(redis.call('HKEYS', KEYS[2])) do
        if sku:sub(1, 1) ~= '#' then write(sku, read(cart, sku) + (read(KEYS[2], sku))) end
    end
    redis.call('DEL', KEYS[2])
"""
_TAKE_OUT = """
    if redis.call('HGET', cart, '#ordered') == ARGV[2] then return 'ok' end
    redis.call('HSET', cart, '#ordered', ARGV[2], '#coupon', '')
    for i = 3, #ARGV, 2 do write(ARGV[i], read(cart, ARGV[i]) - ARGV[i + 1]) end
"""


@dataclass(frozen=True, slots=True)
class Cart:
    units: dict[str, int]  # by SKU, in the order added
    revision: str
    coupon: str = ""


class Carts:
    def __init__(self, redis: Commands) -> None:
        self.dependency = redis.dependency
        self._redis = redis

    async def get(self, customer_id: str) -> Cart:
        stored = await self._redis(("HGETALL", f"cart:{customer_id}"))
        lines = [(*value.split(b":"), sku) for sku, value in stored.items() if sku[:1] != b"#"]
        lines.sort(key=lambda line: int(line[0]))
        units = {sku.decode(): int(quantity) for _, quantity, sku in lines}
        revision, coupon = stored.get(b"#revision", b""), stored.get(b"#coupon", b"")
        return Cart(units, revision.decode(), coupon.decode())

    async def add(self, customer_id: str, sku: str, units: int) -> None:
        await self._change(_ADD, [customer_id], sku, units)

    async def set(self, customer_id: str, sku: str, units: int) -> None:
        """0 removes the line."""
        await self._change(_SET, [customer_id], sku, units)

    async def restore(self, customer_id: str, units: Mapping[str, int]) -> None:
        """Make the cart hold at least these, so that doing it twice doubles nothing."""
        await self._change(_RESTORE, [customer_id], *_pairs(units))

    async def use_coupon(self, customer_id: str, code: str) -> None:
        """An empty code removes the coupon."""
        await self._change(_COUPON, [customer_id], code)

    async def merge(self, guest_id: str, customer_id: str) -> None:
        """Units add up to the limit, and the lines that a full cart has no room for are dropped."""
        await self._change(_MERGE, [customer_id, guest_id])

    async def take_out(self, customer_id: str, revision: str, units: Mapping[str, int]) -> None:
        """Remove what `revision` ordered, once. What another tab has added since then stays."""
        await self._change(_TAKE_OUT, [customer_id], revision, *_pairs(units))

    async def revise(self, customer_id: str) -> None:
        """Change nothing but the revision, so that the same lines can make a new order."""
        await self._change("", [customer_id])

    async def _change(self, body: str, owners: list[str], *arguments: str | int) -> None:
        script, keys = _PRELUDE + body + _FINISH, [f"cart:{owner}" for owner in owners]
        revision = secrets.token_hex(8)
        answer = await self._redis(("EVAL", script, len(keys), *keys, revision, *arguments))
        if answer == b"full":
            raise Invalid("cart-full", f"A cart holds {MOST_LINES} different products at most.")
        if answer == b"too many":
            raise Invalid("too-many-units", f"A cart holds {MOST_UNITS:,} of one product at most.")


def _pairs(units: Mapping[str, int]) -> list[str]:
    return [str(part) for line in units.items() for part in line]
