"""The service map: each part's state, and each hop's rate, errors and latency at its caller."""

from collections import deque
from collections.abc import Mapping

from shop_lab.live.metrics import Figures, Metrics, failed, from_shoppers
from shop_lab.traffic.scraping import Row

STORES = ("postgres", "redis")  # everyone calls them, so their hops are shown as one
SMOOTHED_OVER = 3  # polls


class ServiceMap:
    def __init__(self) -> None:
        self._hops: set[tuple[str, str]] = set()  # never removed, so the layout is stable
        self._recent: deque[list[Row]] = deque(maxlen=SMOOTHED_OVER)

    def draw(
        self, instances: Mapping[str, Mapping[str, str]], rows: list[Row], gauges: Metrics
    ) -> Figures:
        self._recent.append(rows)
        rates = Metrics((row for each in self._recent for row in each), 1 / len(self._recent))
        for labels, _ in gauges.select("breaker_state"):
            if labels["callee"] not in STORES:
                self._hops.add((labels["caller"], labels["callee"]))
        known = sorted(hop for hop in self._hops if set(hop) <= instances.keys())
        return {
            "nodes": [_node(name, states, rates, gauges) for name, states in instances.items()],
            "hops": [
                _edge_hop(rates, gauges),
                *(_hop(rates, gauges, caller=caller, callee=callee) for caller, callee in known),
            ],
        }


def _node(name: str, states: Mapping[str, str], rates: Metrics, gauges: Metrics) -> Figures:
    return {
        "name": name,
        "instances": states,
        "shed": rates.sum("shed_total", service=name),
        "queue": gauges.max("backlog", service=name, kind="queue"),
        "events": rates.sum("events_total", consumer=name),
        "calls": _hop(rates, gauges, callee=name) if name in STORES else None,
    }


def _edge_hop(rates: Metrics, gauges: Metrics) -> Figures:
    """The edge keeps no counters, so this hop is seen from the gateways' side."""
    return {
        "caller": "edge",
        "callee": "gateway",
        "rate": rates.sum("requests_total", from_shoppers),
        "errors": rates.sum("requests_total", failed, service="gateway"),
        "p99": rates.percentile("request_seconds", 0.99, from_shoppers),
        "waiting": gauges.sum("requests_in_flight", from_shoppers),
    }


def _hop(rates: Metrics, gauges: Metrics, **hop: str) -> Figures:
    counter = "calls_total" if hop["callee"] == "postgres" else "call_items_total"
    return {
        **hop,
        "rate": rates.sum(counter, bool, **hop),
        "errors": rates.sum(counter, failed, **hop),
        "p99": rates.percentile("call_seconds", 0.99, bool, **hop),
        "waiting": gauges.sum("calls_in_flight", bool, **hop),
        "breaker": ("closed", "half open", "open")[int(gauges.max("breaker_state", **hop))],
        "retries": rates.sum("retries_total", bool, **hop),
        "fallbacks": rates.sum("fallbacks_total", bool, **hop),
        "stopped": rates.sum("calls_stopped_total", bool, **hop),
        "ejected": gauges.max("ejected_instances", **hop),
    }
