"""Sessions live in Redis, so any gateway can serve any request.

A token is `CUSTOMER.SECRET`. Redis keeps only a digest of the secret. A guest's secret is a
signature, so a guest takes up no room, and keeps their orders even if Redis is emptied.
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
from shop_gateway.fields import UUID

LIFETIME = 30 * 24 * 3600  # seconds
_ENDED = b"ended"


@dataclass(slots=True)
class Session:
    token: str
    customer_id: str
    email: str = ""  # empty for a guest
    name: str = ""
    staff: bool = False
    adopting: bool = False  # until the orders of the account's guests have been handed over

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
        token = f"{account.id}.{secrets.token_urlsafe(24)}"
        session = Session(token, account.id, account.email, account.name, account.staff, adopting)
        await self._store(session, _record(session))
        return session

    async def find(self, token: str) -> Session | None:
        """While Redis is down this raises `Unavailable`: unknown is not the same as signed out."""
        customer_id, _, secret = token.partition(".")
        if not (UUID.fullmatch(customer_id) and secret.isascii()):
            return None
        stored = await self._redis(("HGET", f"sessions:{customer_id}", _digest(token)))
        if stored:
            return None if stored == _ENDED else Session(token, customer_id, *orjson.loads(stored))
        expires = secret.partition("-")[0]
        genuine = hmac.compare_digest(secret, self._signed(customer_id, expires))
        return Session(token, customer_id) if genuine and int(expires, 16) > time.time() else None

    async def update(self, session: Session) -> None:
        """Only if it is still stored, and was not ended meanwhile."""
        key, entry = f"sessions:{session.customer_id}", (_digest(session.token), _record(session))
        await self._redis(("HSETEX", key, "FXX", "KEEPTTL", "FIELDS", 1, *entry))

    async def end(self, session: Session) -> None:
        if session.signed_in:
            await self._redis(("HDEL", f"sessions:{session.customer_id}", _digest(session.token)))
        else:
            await self._store(session, _ENDED)

    async def end_all(self, account_id: str) -> None:
        await self._redis(("DEL", f"sessions:{account_id}"))

    async def guests_of(self, account_id: str) -> list[str]:
        return [each.decode() for each in await self._redis(("SMEMBERS", f"guests:{account_id}"))]

    async def forget_guest(self, account_id: str, guest_id: str) -> None:
        await self._redis(("SREM", f"guests:{account_id}", guest_id))

    async def _store(self, session: Session, value: bytes) -> None:
        key, field = f"sessions:{session.customer_id}", _digest(session.token)
        await self._redis(("HSETEX", key, "EX", LIFETIME, "FIELDS", 1, field, value))

    def _signed(self, customer_id: str, expires: str) -> str:
        signature = hmac.digest(self._key, f"{customer_id}.{expires}".encode(), "sha256")
        return f"{expires}-{signature[:16].hex()}"


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()[:16]


def _record(session: Session) -> bytes:
    return orjson.dumps((session.email, session.name, session.staff, session.adopting))
