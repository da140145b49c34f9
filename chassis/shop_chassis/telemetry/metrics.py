"""Every metric that a process serves at /metrics."""

import orjson
from prometheus_client import REGISTRY, Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.5, 3, 6, 12, 30)
SLOW = 0.8  # seconds. A slower answer counts against the latency objective.
_HOP = ("caller", "callee")

requests = Counter(
    "shop_requests",
    "Requests served. The outcome is an HTTP status, or ok, refused or failed for an RPC.",
    ("service", "caller", "route", "outcome"),
)
request_seconds = Histogram(
    "shop_request_seconds", "Time to serve a request.", ("service", "lane"), buckets=SECONDS
)
slow_requests = Counter(
    "shop_slow_requests", "HTTP requests over 800 ms.", ("service", "route", "outcome")
)
requests_in_flight = Gauge("shop_requests_in_flight", "Request slots taken.", ("service", "lane"))
shed = Counter("shop_shed", "Requests turned away before any work.", ("service", "reason"))
exceptions = Counter("shop_exceptions", "Exceptions that were logged.", ("where", "type"))

calls = Counter("shop_calls", "Tries sent, each batch as one.", (*_HOP, "method", "outcome"))
call_items = Counter("shop_call_items", "Items in the tries sent.", (*_HOP, "outcome"))
call_seconds = Histogram("shop_call_seconds", "Time that a try took.", _HOP, buckets=SECONDS)
calls_in_flight = Gauge("shop_calls_in_flight", "Bulkhead slots taken.", _HOP)
calls_stopped = Counter("shop_calls_stopped", "Calls rejected before sending.", (*_HOP, "reason"))
retries = Counter("shop_retries", "Items sent again.", _HOP)
fallbacks = Counter("shop_fallbacks", "Answers made without the callee.", _HOP)
breaker_state = Gauge("shop_breaker_state", "0 closed, 1 half open, 2 open.", _HOP)
ejected = Gauge("shop_ejected_instances", "Instances taken out of the rotation.", _HOP)

cache_misses = Counter("shop_cache_misses", "Keys that were not fresh.", ("service", "cache"))
events = Counter("shop_events", "Events delivered, repeats included.", ("producer", "consumer"))
backlog = Gauge(
    "shop_backlog", "Work waiting, such as an outbox or a consumer's lag.", ("service", "kind")
)


def as_json() -> bytes:
    """The shop_* samples as [name, labels, value] rows, far cheaper to read than the text form."""
    return orjson.dumps(
        [
            (sample.name, sample.labels, sample.value)
            for family in REGISTRY.collect()
            if family.name.startswith("shop_")
            for sample in family.samples
        ]
    )
