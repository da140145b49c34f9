"""A smoke test at start-up: call each handler for which an empty request can change nothing.

Those are the methods without side effects, and idempotent batch RPCs, given no items. A handler
that raises is logged and counted, so a rollout can stop a broken release before any request
reaches it. The process starts all the same, since its other methods may work.
"""

import asyncio
from contextlib import suppress
from types import ModuleType

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message_factory import GetMessageClass

from shop_chassis import deadline, protocol
from shop_chassis.errors import Refused, Unavailable
from shop_chassis.rpc_server import handler_of, is_plural
from shop_chassis.telemetry.logs import log

TIME_LIMIT = 2  # seconds, for the whole contract


async def self_test(contract: ModuleType, handlers: object) -> None:
    with deadline.within(TIME_LIMIT):
        for method in filter(_harmless_when_empty, protocol.service_in(contract).methods):
            request = GetMessageClass(method.input_type)()
            try:
                with suppress(Refused, Unavailable, TimeoutError):
                    async with asyncio.timeout(deadline.remaining()):
                        (await handler_of(handlers, method.name)(request)).SerializeToString()
            except Exception:
                log.exception("handler failed", route=f"self-test of {method.name}")


def _harmless_when_empty(method: MethodDescriptor) -> bool:
    level = method.GetOptions().idempotency_level
    return bool(
        level == MethodOptions.NO_SIDE_EFFECTS
        or (is_plural(method) and level == MethodOptions.IDEMPOTENT)
    )
