"""The arithmetic behind the live view, on real Prometheus metrics and an injected clock."""

import asyncio

import orjson
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from shop_chassis.telemetry import metrics
from shop_lab.live import traces
from shop_lab.live.audit_scheduler import AuditScheduler
from shop_lab.live.charts import backlogs
from shop_lab.live.metrics import CounterTracker, Metrics
from shop_lab.live.slo import CheckoutSlo
from shop_ops.audit import Report
from tests.clients import unique


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


def answers(route, outcome, count, name="shop_requests_total"):
    return name, {"service": "gateway", "route": route, "outcome": outcome}, count


def test_a_percentile_is_of_the_calls_since_the_last_scrape():
    counters, caller = CounterTracker(), unique("caller")
    histogram = metrics.call_seconds.labels(caller, "pricing")
    histogram.observe(20)
    counters.read(metrics.as_json())
    for seconds in [0.03] * 98 + [5] * 2:
        histogram.observe(seconds)
    counters.read(metrics.as_json())
    rates = Metrics(counters.rates)
    assert 0.025 < rates.percentile("call_seconds", 0.5, caller=caller) <= 0.05
    assert 3 < rates.percentile("call_seconds", 0.99, caller=caller) <= 6
    assert rates.percentile("call_seconds", 0.99, caller="nobody") is None


def test_each_request_is_counted_once_across_a_restart():
    counters = CounterTracker()
    for count in 100, 130, 7, 10:
        counters.read(orjson.dumps([answers("GET /", "200", count)]))
    assert Metrics(counters.take_increases()).sum("requests_total") == 30 + 7 + 3
    assert counters.take_increases() == []


def test_replicas_that_report_one_queue_do_not_double_it():
    queue = "shop_backlog", {"service": "order", "kind": "queue"}, 40
    lags = [("shop_backlog", {"service": s, "kind": "consumer:order"}, 5) for s in ("a", "b")]
    assert backlogs(Metrics([queue, queue, *lags])) == {"queue": 40, "outbox": 0, "consumer": 10}


def test_the_error_budget_is_spent_by_failed_and_late_checkouts_alone():
    clock = Clock()
    slo = CheckoutSlo(clock)
    rows = [
        answers("POST /api/v1/orders", "201", 1988),
        answers("POST /api/v1/orders", "402", 10),
        answers("POST /api/v1/orders", "503", 2),
        answers("POST /api/v1/orders", "503", 2, "shop_slow_requests_total"),
        answers("POST /api/v1/orders", "201", 3, "shop_slow_requests_total"),
        answers("GET /api/v1/orders", "503", 500),
    ]
    slo.add(Metrics(rows))
    figures = slo.figures()
    assert (figures["checkouts"], figures["bad"]) == (2000, 5)
    assert (figures["budget_left"], figures["burn_rate"]) == pytest.approx((0.5, 0.5))
    clock.now += 16 * 60
    assert slo.figures()["budget_left"] == 1


async def test_an_audit_runs_only_for_a_watcher_and_only_after_a_change():
    clock, runs = Clock(), []

    async def audit():
        runs.append(clock.now)
        return Report()

    audits = AuditScheduler(audit, clock)

    async def audits_in_two_minutes(**circumstances):
        runs.clear()
        for _ in range(120):
            clock.now += 1
            audits.refresh_if_due(**circumstances)
            await asyncio.sleep(0)
        return len(runs)

    assert await audits_in_two_minutes(changed=True, watched=False) == 0
    assert await audits_in_two_minutes(changed=False, watched=True) == 1
    assert await audits_in_two_minutes(changed=False, watched=True) == 0
    assert await audits_in_two_minutes(changed=True, watched=True) == 2


def export(numbers, **attributes):
    request = ExportTraceServiceRequest()
    scope = request.resource_spans.add().scope_spans.add()
    for number in numbers:
        span = scope.spans.add(trace_id=number.to_bytes(16), name="GET /" + "x" * 200)
        for key, value in attributes.items():
            span.attributes.add(key=key).value.string_value = value
    return request.SerializeToString()


def test_a_flood_of_page_views_is_bounded_and_pushes_out_no_order():
    store = traces.TraceStore()
    store.receive(export([1], **{"order.id": "an-order"}))
    store.receive(export(range(2, 5000)))
    assert [trace.id for trace in store.search("AN-ORDER", "", 10)] == [f"{1:032x}"]
    assert store.get(f"{2:032x}") is None
    assert 1000 < len(store.search("GET", "", 5000)) < traces.OTHER_BUFFER_BYTES / 500


def test_one_endless_trace_is_cut_short():
    store = traces.TraceStore()
    store.receive(export([7] * 1000))
    whole = store.get(f"{7:032x}").with_spans()
    assert (len(whole["spans"]), whole["dropped"]) == (traces.SPANS_KEPT, 1000 - traces.SPANS_KEPT)
