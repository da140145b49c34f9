"""What every route of the API shares: its prefix, bearer tokens, and how it answers."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any

import orjson
from fastapi import Depends, Response
from fastapi.requests import HTTPConnection
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from shop_chassis.errors import Denied
from shop_gateway import problems
from shop_gateway.facade.accounts import require_account, require_staff
from shop_gateway.facade.sessions import Session

V1 = "/api/v1"


class Problem(BaseModel):
    """RFC 9457. `type` names the cause, and `order_id` is there when an order was rejected."""

    type: str
    title: str
    status: int
    detail: str
    order_id: str | None = None
    earlier_order_id: str | None = Field(None, description="The order that the cart has made.")


_PROBLEM = {"content": {problems.MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused. Nothing changed, unless an order was rejected.", **_PROBLEM},
    "503": {"description": "An outage. `detail` says whether it is safe to resend.", **_PROBLEM},
}


def answer(content: object, status: int = 200) -> Response:
    """Send a dataclass as it is. The route's `response_model` describes it."""
    return Response(orjson.dumps(content), status, problems.ALWAYS_SENT, "application/json")


def moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


class _Bearer(HTTPBearer):
    def __init__(self, require: Callable[[Session], Session] | None) -> None:
        super().__init__(scheme_name="token", description="From POST /api/v1/sessions.")
        self._require = require

    async def __call__(self, request: HTTPConnection) -> Any:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        given = scheme.lower() == "bearer"
        session = await request.app.state.accounts.authenticate(token.strip()) if given else None
        if self._require is None:
            return session
        if session is None:
            raise Denied("not-signed-in", "Send a token from POST /api/v1/sessions.")
        return self._require(session)


Anyone = Annotated[Session | None, Depends(_Bearer(None))]
Customer = Annotated[Session, Depends(_Bearer(lambda session: session))]
Member = Annotated[Session, Depends(_Bearer(require_account))]
StaffMember = Annotated[Session, Depends(_Bearer(require_staff))]
