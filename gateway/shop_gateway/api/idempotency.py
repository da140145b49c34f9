"""Reads the Idempotency-Key header. The service that stores the change checks the key."""

import re
from typing import Annotated
from uuid import uuid4

from fastapi import Depends, Request

from shop_chassis.errors import Invalid
from shop_gateway.api.conventions import StaffMember

_KEY = re.compile(r"[ -~]{1,255}")


def key_header(*, required: bool, description: str) -> dict[str, object]:
    """For OpenAPI."""
    return {
        "name": "Idempotency-Key",
        "in": "header",
        "required": required,
        "description": description,
        "schema": {"type": "string", "pattern": "^[!-~]{1,255}$"},
    }


def required_key(request: Request) -> str:
    key = request.headers.get("idempotency-key", "")
    if len(key) > 1 and key[0] == key[-1] == '"':  # the standard quotes it; most clients do not
        key = key[1:-1]
    if not _KEY.fullmatch(key):
        raise Invalid("missing-key", "Send an Idempotency-Key header of 1 to 255 ASCII characters.")
    return key


async def _staff_key(request: Request, session: StaffMember) -> str:
    """A request without a key gets a new one, which covers the gateway's own retries."""
    key = required_key(request) if "idempotency-key" in request.headers else uuid4().hex
    return f"{session.customer_id}:{key}"


StaffKey = Annotated[str, Depends(_staff_key)]
