"""The numbers behind every protection, as data. `default_policy.yaml` has the defaults."""

import math
import re
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

ANY = "any"

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def seconds(text: object) -> float:
    """Read a duration such as 300ms, 5s or 15m."""
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(ms|s|m|h)\s*", str(text))
    if not match:
        raise ValueError(f"{text!r} is not a duration; write one like 300ms, 5s or 15m")
    return float(match[1]) * _UNITS[match[2]]


def _off_is_unlimited(value: object) -> object:
    if value is True:
        raise ValueError("write a number, or off for no limit")
    return math.inf if value is False or value == "off" else value


Duration = Annotated[float, BeforeValidator(seconds)]
Timeout = Annotated[Duration, Field(gt=0, le=300)]
Limit = Annotated[float, BeforeValidator(_off_is_unlimited), Field(ge=1)]
Share = Annotated[float, BeforeValidator(_off_is_unlimited), Field(ge=0)]


class Rules(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class CallRules(Rules):
    timeout: Timeout
    try_timeout: Timeout
    attempts: int = Field(ge=1, le=10)
    backoff: Duration
    budget: Share
    retry_passed_up: bool
    breaker: bool
    breaker_threshold: float = Field(gt=0, le=1)
    breaker_cool_off: Timeout
    breaker_probes: int = Field(ge=1)
    bulkhead: Limit
    eject_after: Limit
    fallback: bool
    batch_size: int = Field(ge=1, le=1000)
    batches: Limit
    extracted: float = Field(default=0, ge=0, le=1)


class ServingRules(Rules, extra="ignore"):
    read_timeout: Timeout
    write_timeout: Timeout
    request_slots: Limit
    critical_slots: Limit
    slot_wait: Duration
    max_lag: Duration
    drop_expired: bool
    parallel: bool


class CacheRules(Rules):
    ttl: Duration
    max_age: Duration
    single_flight: bool
    entries: int = Field(ge=1)


class Policy(Rules, extra="ignore"):
    """A service adds settings of its own in a subclass. See `Control.extend`.

    All services read one document, so each ignores the sections that it does not know. A misspelt
    setting is still an error, because every setting is required.
    """

    calls: dict[str, dict[str, dict[str, Any]]]  # caller, callee, the fields of CallRules
    serving: ServingRules
    cache: CacheRules

    def call(self, caller: str, callee: str) -> CallRules:
        """The rules for one hop. The more specific entry wins, field by field."""
        fields: dict[str, Any] = {}
        for who, whom in (ANY, ANY), (ANY, callee), (caller, ANY), (caller, callee):
            fields |= self.calls.get(who, {}).get(whom, {})
        return CallRules.model_validate(fields)

    @model_validator(mode="after")
    def _every_hop_is_valid(self) -> Self:
        self.call(ANY, ANY)
        for caller, callees in self.calls.items():
            for callee in callees:
                self.call(caller, callee)
        return self
