"""Every way that a request can fail, as an RFC 9457 problem. Each cause has its own `type`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import Any

import orjson
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import Scope

from shop_chassis.admission import LATE_BODY, OVERLOADED
from shop_chassis.errors import Conflict, Denied, NotFound, Refused, Unavailable
from shop_gateway import retry_advice
from shop_gateway.fields import BODY_BYTES

MEDIA_TYPE = "application/problem+json"
ALWAYS_SENT = {"cache-control": "no-store", "x-content-type-options": "nosniff"}

_STATUS_OF_KIND: dict[type[Refused], int] = {Denied: 403, NotFound: 404, Conflict: 409}
_STATUS_OF_CAUSE = {
    "missing-key": 400,
    "not-signed-in": 401,
    "wrong-credentials": 401,
    "card-declined": 402,
    "already-ordered": 409,
    "cart-changed": 409,
    "out-of-stock": 409,
    "price-changed": 409,
    "order-expired": 409,
    "queue-full": 429,
    "rate-limited": 429,
    "too-many-attempts": 429,
    "too-many-carts": 429,
    "too-many-resets": 429,
}
_RETRY_AFTER = {"too-many-attempts": "6", "too-many-resets": "300"}  # seconds; otherwise one


@dataclass(frozen=True)
class Problem:
    status: int
    cause: str
    detail: str  # safe for a customer to read
    extra: Mapping[str, Any] = field(default_factory=dict)
    own_headers: Mapping[str, str] = field(default_factory=dict)
    details: Mapping[str, str] = field(default_factory=dict)  # for a page's translation

    @property
    def headers(self) -> dict[str, str]:
        headers = {**ALWAYS_SENT, **self.own_headers}
        if self.status == 401:
            headers["www-authenticate"] = "Bearer"
        elif self.status in (429, 503):
            headers["retry-after"] = _RETRY_AFTER.get(self.cause, "1")
        return headers

    def for_request(self, scope: Scope) -> "Problem":
        """After an outage, what to do next depends on what was asked."""
        if self.detail != retry_advice.CHECK_FIRST:
            return self
        return replace(self, detail=retry_advice.advice(scope))

    def response(self, **extra: str | None) -> Response:
        body = {
            "type": f"/problems/{self.cause}",
            "title": self.cause.replace("-", " ").capitalize(),
            "status": self.status,
            "detail": self.detail,
            **self.extra,
            **extra,
        }
        return Response(orjson.dumps(body), self.status, self.headers, MEDIA_TYPE)


TOO_LARGE = Problem(413, "body-too-large", f"A request may hold {BODY_BYTES // 1024} KiB at most.")
_MALFORMED = Problem(
    422, "malformed-body", "Send well-formed JSON in UTF-8, with Content-Type: application/json."
)


def of(error: Exception) -> Problem:
    match error:
        case Refused():
            by_kind = _STATUS_OF_KIND.get(type(error), 422)
            status = _STATUS_OF_CAUSE.get(error.cause, by_kind)
            return Problem(status, error.cause, str(error), details=error.details)
        case Unavailable(reason=reason) if reason == OVERLOADED:
            return Problem(503, "overloaded", "The shop is very busy. Try again in a moment.")
        case Unavailable(reason=reason) if reason == LATE_BODY:
            return Problem(408, "request-timeout", "The request did not arrive whole. Try again.")
        case Unavailable():
            detail = retry_advice.CHECK_FIRST  # until `for_request` knows better
            return Problem(503, "unavailable", detail, {"dependency": error.dependency})
        case RequestValidationError() if any(map(_is_unparsed, error.errors())):
            return _MALFORMED
        case RequestValidationError():
            return _invalid(error.errors())
        case HTTPException(status_code=413):
            return TOO_LARGE
        case HTTPException(status_code=400, __cause__=ValueError() | RecursionError()):
            return _MALFORMED
        case HTTPException():
            cause = HTTPStatus(error.status_code).name.lower().replace("_", "-")
            return Problem(error.status_code, cause, f"{error.detail}.", {}, error.headers or {})
    return Problem(500, "internal-error", "Something went wrong on our side.")


def _invalid(errors: Sequence[Any]) -> Problem:
    """From pydantic's errors. The input is never repeated, since it may be a password."""
    listed = [
        {
            "field": ascii(".".join(map(str, each["loc"])))[1:-1].removeprefix("body.")[:100],
            "message": each["msg"].removeprefix("Value error, "),
        }
        for each in errors[:20]
    ]
    detail = "; ".join(f"{each['field']}: {each['message']}" for each in listed[:3])
    return Problem(422, "invalid-input", detail, {"errors": listed})


def _is_unparsed(error: Mapping[str, Any]) -> bool:
    """FastAPI hands a body of any other content type to the model as bytes."""
    return error["type"] == "json_invalid" or isinstance(error.get("input"), bytes)
