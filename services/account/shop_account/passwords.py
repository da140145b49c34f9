"""Argon2id, one hash at a time on a thread of its own.

However many sign in at once, hashing takes at most one core and 19 MiB, and the event loop stays
free. A hash whose deadline passes while it waits is not started.
"""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from shop_account.domain import canonical_password
from shop_chassis import deadline
from shop_chassis.tasks import spawn

T = TypeVar("T")

_ARGON2 = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)  # OWASP's minimum


class Passwords:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "argon2")
        self._lock = asyncio.Lock()
        self._dummy_hash = _ARGON2.hash(secrets.token_hex())
        self._checks: dict[tuple[str, str, str | None], asyncio.Task[bool]] = {}

    async def hash(self, password: str) -> str:
        return await self._on_thread(lambda: _ARGON2.hash(canonical_password(password)))

    async def verify(self, email: str, password: str, stored: str | None) -> bool:
        """Takes as long without a `stored` hash, so timing does not reveal who has an account.

        Concurrent checks of the same credentials share one hash (single flight).
        """
        key = email, password, stored
        if key not in self._checks:
            check = spawn(self._on_thread(lambda: _matches(password, stored or self._dummy_hash)))
            check.add_done_callback(lambda _: self._checks.pop(key))
            self._checks[key] = check
        return await asyncio.shield(self._checks[key])

    async def _on_thread(self, work: Callable[[], T]) -> T:
        async with self._lock:
            deadline.require("account")
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)


def _matches(password: str, stored: str) -> bool:
    try:
        return _ARGON2.verify(stored, canonical_password(password))
    except (VerificationError, InvalidHashError):  # a damaged hash matches nothing
        return False
