"""Verify a consumer's contract against the real providers, with that consumer's certificate.

This catches what comparing protos cannot: a field that is still declared but no longer filled,
a changed unit, a renamed cause, or a caller that the provider does not allow. It creates
products, accounts and orders, so it is for test stacks, on the local runtime.
"""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial
from time import monotonic

import asyncpg
import httpx
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message_factory import GetMessageClass

from shop_chassis.calls.connection import Connection
from shop_chassis.errors import Refused, Unavailable
from shop_chassis.protocol import Identity
from shop_ops.contracts import files
from shop_ops.contracts.files import Contract, Expectation
from shop_ops.contracts.given import TIMEOUT, Given
from shop_ops.contracts.matching import mismatches
from shop_ops.stack import Stack
from shop_ops.topology import RPC_PORT


async def check(
    stack: Stack,
    consumer: str,
    contract: Contract | None = None,
    only: tuple[str, str] | None = None,
) -> list[str]:
    """What is broken, if anything. `only` is one provider to call, and its address."""
    contract = contract or files.contract_of(consumer)
    if only:
        contract = Contract(calls=[call for call in contract.calls if call.provider == only[0]])
    identity = Identity.read(stack.home.path / "secrets" / consumer)
    broken = []
    database = await asyncpg.connect(stack.database_url())
    try:
        async with httpx.AsyncClient(verify=False, trust_env=False, timeout=10) as http:
            given, began = Given(stack, http, database), await database.fetchval("SELECT now()")
            for call in contract.calls:
                address = only[1] if only else stack.runtime.address(call.provider, RPC_PORT)
                play = partial(_call, call, given, address, identity)
                broken += await _with_retries(call, play, call.eventually)
            for event in contract.events:
                broken += await _with_retries(event, partial(_event, event, given, database, began))
    finally:
        await database.close()
    return [f"{consumer} relies on {each}" for each in broken]


async def _with_retries(
    expected: Expectation, play: Callable[[], Awaitable[list[str]]], wait: bool = True
) -> list[str]:
    give_up_at = monotonic() + TIMEOUT
    while (found := await play()) and wait and monotonic() < give_up_at:
        await asyncio.sleep(0.05)
    return [f"{expected.of}, but {each}" for each in found]


async def _call(call: Expectation, given: Given, address: str, identity: Identity) -> list[str]:
    method = files.methods()[call.of]
    _, sends, reads = await given.fill([call.given, call.sends, call.reads])
    try:
        request = ParseDict(sends, GetMessageClass(method.input_type)())
    except ParseError as error:
        return [f"its request no longer fits: {str(error).splitlines()[0]}"]
    connection = Connection(call.provider, address, identity)
    try:
        path = f"/{method.containing_service.full_name}/{method.name}"
        answer = await connection.call(path, request.SerializeToString(), TIMEOUT)
    except Refused as refusal:
        return [] if refusal.cause == call.refused else [f"it is refused: {refusal.cause}"]
    except Unavailable as error:
        return [f"it fails: {error.reason}"]
    finally:
        await connection.close()
    if call.refused:
        return [f"it is not refused with {call.refused}"]
    response = GetMessageClass(method.output_type).FromString(answer)
    return list(mismatches(response, reads, given.values))


async def _event(
    event: Expectation, given: Given, database: asyncpg.Connection, since: datetime
) -> list[str]:
    """Asking for the state, such as $paid_order, is what makes the producer publish it."""
    kind, reads = files.messages()[event.of], await given.fill(event.reads)
    sql = f'SELECT body FROM "{event.provider}".outbox WHERE type = $1 AND created_at >= $2'
    rows = await database.fetch(sql, kind.full_name, since)
    published = (GetMessageClass(kind).FromString(row["body"]) for row in rows)
    found = (list(mismatches(each, reads, given.values)) for each in published)
    return min(found, key=len, default=["none was published"])
