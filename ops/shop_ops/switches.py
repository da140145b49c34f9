"""Write the policy, faults and drains that every process reads from Redis twice a second."""

import json
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from shop_chassis.control import DRAINED, FAULT, POLICY, REGISTRY, REVISION, SWITCHES, Registration
from shop_chassis.faults import Fault
from shop_ops import policies
from shop_ops.errors import ShopError


class RedisUnavailable(ShopError):
    pass


class Switches:
    """Each write changes the revision. An instance has applied it once it registers with it."""

    def __init__(self, url: str, password: str | None) -> None:
        self._redis: Any = Redis.from_url(
            url, password=password, protocol=2, socket_timeout=1, retry=Retry(NoBackoff(), 0)
        )

    def registry(self) -> list[Registration]:
        with _reaching_redis():
            return [Registration(**json.loads(each)) for each in self._redis.hvals(REGISTRY)]

    def revision(self) -> str:
        return self._read().get(REVISION, b"").decode()

    def policy(self) -> policies.Document:
        stored = self._read().get(POLICY)
        return json.loads(stored) if stored else policies.default()

    def faults(self) -> list[Fault]:
        stored = (value for field, value in self._read().items() if field.startswith(FAULT))
        return [fault for fault in map(Fault.model_validate_json, stored) if not fault.expired()]

    def drained(self) -> set[str]:
        return {f.removeprefix(DRAINED).decode() for f in self._read() if f.startswith(DRAINED)}

    def set_policy(self, document: policies.Document) -> None:
        self._write({POLICY: _stored(document)})

    def change_policy(self, changes: dict[str, Any]) -> policies.Document:
        """Optimistic locking: if anyone writes meanwhile, it starts again from their policy."""

        def change(transaction: Any) -> policies.Document:
            document = policies.changed(self.policy(), changes)
            transaction.multi()
            _queue(transaction, {POLICY: _stored(document)})
            return document

        with _reaching_redis():
            return dict(self._redis.transaction(change, SWITCHES, value_from_callable=True))

    def add_fault(self, fault: Fault) -> None:
        """It replaces any fault on the same target from the same caller."""
        field = FAULT + f"{fault.target}:{fault.caller or ''}".encode()
        self._write({field: fault.model_dump_json()})

    def clear_faults(self) -> None:
        self._write({field: None for field in self._read() if field.startswith(FAULT)})

    def set_drained(self, instances: list[str], drained: bool) -> None:
        self._write({DRAINED + name.encode(): "1" if drained else None for name in instances})

    def touch(self) -> None:
        self._write({})

    def _read(self) -> dict[bytes, bytes]:
        with _reaching_redis():
            return dict(self._redis.hgetall(SWITCHES))

    def _write(self, fields: Mapping[bytes, str | None]) -> None:
        _queue(transaction := self._redis.pipeline(), fields)
        with _reaching_redis():
            transaction.execute()


def _queue(transaction: Any, fields: Mapping[bytes, str | None]) -> None:
    transaction.hset(SWITCHES, REVISION, secrets.token_hex(6))
    for field, value in fields.items():
        if value is None:
            transaction.hdel(SWITCHES, field)
        else:
            transaction.hset(SWITCHES, field, value)


def _stored(document: policies.Document) -> str | None:
    return None if document == policies.default() else json.dumps(document)


@contextmanager
def _reaching_redis() -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        raise RedisUnavailable(
            "Redis does not answer, and it carries the policy and the faults. "
            "`shop start redis` brings it back."
        ) from error
