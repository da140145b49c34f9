"""Sessions live in Redis, so any gateway can serve any request.

A token is `CUSTOMER.SECRET`. Redis keeps only a digest of the secret. A guest's secret is a
signature, so a guest takes up no room, and keeps their orders even if Redis is emptied.
A guest's token that has been ended needs a tombstone. An account's secret ends in `~TIME`, when
the password that it began under was set. The digest covers that, so it cannot be altered.
"""

import hashlib
import hmac
import secrets
import time
import uuid
from dataclasses import dataclass

import orjson

from shop.account.v1.account_pb2 import Account
from shop_chassis.calls.redis import Commands
from shop_chassis.errors import Denied
from shop_gateway.fields import UUID

LIFETIME = 30 * 24 * 3600  # seconds
MAX_SESSIONS = 100  # of one customer's account. One more ends the oldest
MAX_TOMBSTONES = 20_000
_ENDED = b"ended"
_STAFF_PASSWORD_SET_AT = "account:staff-password-set-at"  # see account.proto

_OPEN = """
    local key, field, record, lifetime, most, password_set_at = KEYS[1], unpack(ARGV)
    if tonumber(password_set_at) < tonumber(redis.call('GET', KEYS[2]) or 0) then return 0 end
    if tonumber(most) and redis.call('HLEN', key) >= tonumber(most)
            and redis.call('HEXISTS', key, field) == 0 then
        local oldest, least = nil, math.huge
        for _, each in ipairs(redis.call('HKEYS', key)) do
            local left = redis.call('HPTTL', key, 'FIELDS', 1, each)[1]
            if left < least then oldest, least = each, left end
        end
        redis.call('HDEL', key, oldest)
    end
    redis.call('HSETEX', key, 'EX', lifetime, 'FIELDS', 1, field, record)
    return 1
"""
_END_GUEST = """
    local key, index, field, ended, lifetime, now, most = KEYS[1], KEYS[2], unpack(ARGV)
    while redis.call('ZCARD', index) >= tonumber(most) do
        redis.call('DEL', redis.call('ZPOPMIN', index)[1])
    end
    redis.call('HSETEX', key, 'EX', lifetime, 'FIELDS', 1, field, ended)
    redis.call('ZADD', index, now, key)
    redis.call('EXPIRE', index, lifetime)
"""


@dataclass(slots=True)
class Session:
    token: str
    customer_id: str
    email: str = ""  # empty for a guest
    name: str = ""
    staff: bool = False
    adopting: bool = False  # until the orders placed as a guest have moved to the account

    @property
    def signed_in(self) -> bool:
        return bool(self.email)


class Sessions:
    def __init__(self, redis: Commands, key: str) -> None:
        self._redis = redis
        self._key = key.encode()

    def new_guest(self) -> Session:
        customer_id, expires = str(uuid.uuid4()), f"{int(time.time()) + LIFETIME:x}"
        return Session(f"{customer_id}.{self._signed(customer_id, expires)}", customer_id)

    async def open(self, account: Account, guest_id: str = "") -> Session:
        """The guest is noted with the account, so a later session can finish adopting it."""
        if guest_id:
            await self._redis(("SADD", f"guests:{account.id}", guest_id))
        adopting = bool(guest_id or await self.guests_of(account.id))
        token = f"{account.id}.{secrets.token_urlsafe(24)}~{account.password_set_at}"
        session = Session(token, account.id, account.email, account.name, account.staff, adopting)
        most = "any" if account.staff else MAX_SESSIONS  # each `shop` command signs in as staff
        keys = f"sessions:{account.id}", f"password-set-at:{account.id}"
        arguments = _digest(token), _record(session), LIFETIME, most, account.password_set_at
        if not await self._redis(("EVAL", _OPEN, len(keys), *keys, *arguments)):
            raise Denied("wrong-credentials", "The e-mail address or the password is wrong.")
        return session

    async def find(self, token: str) -> Session | None:
        """While Redis is down this raises `Unavailable`: unknown is not the same as signed out."""
        customer_id, _, secret = token.partition(".")
        if not (UUID.fullmatch(customer_id) and secret.isascii()):
            return None
        stored = await self._redis(("HGET", f"sessions:{customer_id}", _digest(token)))
        if stored == _ENDED:
            return None
        if stored:
            session = Session(token, customer_id, *orjson.loads(stored))
            return (
                None if session.staff and await self._predates_staff_password(secret) else session
            )
        expires = secret.partition("-")[0]
        genuine = hmac.compare_digest(secret, self._signed(customer_id, expires))
        return Session(token, customer_id) if genuine and int(expires, 16) > time.time() else None

    async def update(self, session: Session) -> None:
        """Only if it is still stored, and was not ended meanwhile."""
        key, entry = f"sessions:{session.customer_id}", (_digest(session.token), _record(session))
        await self._redis(("HSETEX", key, "FXX", "KEEPTTL", "FIELDS", 1, *entry))

    async def end(self, session: Session, *, has_orders: bool = True) -> None:
        """A guest's token leaves a tombstone. Those of guests without orders are limited in number.

        If one of those is dropped, its token works again, but opens no more than a new guest's.
        """
        key, field = f"sessions:{session.customer_id}", _digest(session.token)
        if session.signed_in:
            await self._redis(("HDEL", key, field))
        elif has_orders:
            await self._redis(("HSETEX", key, "EX", LIFETIME, "FIELDS", 1, field, _ENDED))
        else:
            arguments = field, _ENDED, LIFETIME, int(time.time()), MAX_TOMBSTONES
            await self._redis(("EVAL", _END_GUEST, 2, key, "ended-guests", *arguments))

    async def end_all(self, account_id: str) -> None:
        await self._redis(("DEL", f"sessions:{account_id}"))

    async def end_earlier(self, account: Account) -> None:
        """After a change of password. A sign-in that checked the old one can no longer finish."""
        key = f"password-set-at:{account.id}"
        await self._redis(("SET", key, account.password_set_at, "EX", 3600))
        await self.end_all(account.id)

    async def guests_of(self, account_id: str) -> list[str]:
        return [each.decode() for each in await self._redis(("SMEMBERS", f"guests:{account_id}"))]

    async def forget_guest(self, account_id: str, guest_id: str) -> None:
        await self._redis(("SREM", f"guests:{account_id}", guest_id))

    async def _predates_staff_password(self, secret: str) -> bool:
        password_set_at = int(secret.partition("~")[2] or 0)
        return password_set_at < int(await self._redis(("GET", _STAFF_PASSWORD_SET_AT)) or 0)

    def _signed(self, customer_id: str, expires: str) -> str:
        signature = hmac.digest(self._key, f"{customer_id}.{expires}".encode(), "sha256")
        return f"{expires}-{signature[:16].hex()}"


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()[:16]


def _record(session: Session) -> bytes:
    """Gateways of two versions share these during an upgrade, so the shape must not change."""
    return orjson.dumps((session.email, session.name, session.staff, session.adopting))
