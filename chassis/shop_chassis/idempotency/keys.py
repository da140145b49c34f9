"""Idempotency keys: a request that comes again gets its first answer, and changes nothing.

Writing an absolute value is not enough for that, since the repeat would undo whatever was written
in between. The key commits together with the work, so a request that was refused leaves none.
A key is kept for at least 30 days.
"""

from collections.abc import Awaitable, Callable
from hashlib import sha256
from typing import TypeVar

from asyncpg import Connection
from google.protobuf.message import Message

from shop_chassis.errors import Invalid

Answer = TypeVar("Answer", bound=Message)

# The update changes nothing. It makes a concurrent repeat wait for the first, and then find it.
_CLAIM = """
    INSERT INTO idempotency_keys (key, fingerprint) VALUES ($1, $2)
    ON CONFLICT (key) DO UPDATE SET key = excluded.key
    RETURNING old.fingerprint, old.answer"""
# Each new key clears away a few expired ones, so the table needs no other upkeep.
_RECORD = """
    WITH expired AS (
        DELETE FROM idempotency_keys WHERE key = ANY(ARRAY(
            SELECT key FROM idempotency_keys WHERE made_at < now() - interval '30 days'
            ORDER BY made_at LIMIT 10 FOR UPDATE SKIP LOCKED)))
    UPDATE idempotency_keys SET answer = $2 WHERE key = $1"""


async def once(
    connection: Connection,
    key: str,
    request: Message,
    answer_type: type[Answer],
    work: Callable[[], Awaitable[Answer]],
) -> Answer:
    """Call it in the transaction that `work` uses. With an empty key, the work is always done."""
    if not key:
        return await work()
    fingerprint = sha256(request.SerializeToString(deterministic=True)).digest()
    first_fingerprint, first_answer = await connection.fetchrow(_CLAIM, key, fingerprint)
    if first_fingerprint is None:
        answer = await work()
        await connection.execute(_RECORD, key, answer.SerializeToString())
        return answer
    if first_fingerprint != fingerprint:
        raise Invalid("key-reused", "That Idempotency-Key was used for another request.")
    return answer_type.FromString(first_answer)
