"""From daily users to requests, SQL, connections, storage and instances, at measured costs.

The costs are those of a saturated shop, where batches are full. A quiet shop pays more for each
request, but has CPU to spare.
"""

import math
from dataclasses import dataclass
from typing import Any

from shop_ops import topology

DAY = 86_400  # seconds
BUSY = 0.6  # the share of its core that a process should use at the peak
LEAST_REPLICAS = 2  # so that one can be lost or rolled


@dataclass(frozen=True)
class Usage:
    requests_per_user: float = 50  # a day
    orders_per_user: float = 0.1
    peak_factor: float = 3  # the busiest hour against the day's average


@dataclass(frozen=True)
class Plan:
    peak_requests: float  # a second, as are the next two
    peak_orders: float
    peak_sql: float
    busy_connections: float
    pooled_connections: int
    gigabytes_a_year: float
    cores: dict[str, float]  # by part
    instances: dict[str, int]


def plan(daily_users: int, usage: Usage, bench: dict[str, Any], pool_size: int) -> Plan:
    # A real shop's caches are somewhere between cold and warm, so plan for the costlier, cold.
    page, order = bench["works"]["browse_cold"], bench["works"]["paid_orders"]
    requests = daily_users * usage.requests_per_user / DAY * usage.peak_factor
    orders = daily_users * usage.orders_per_user / DAY * usage.peak_factor

    def at_peak(for_a_page: float, for_an_order: float) -> float:
        return (requests - orders) * for_a_page + orders * for_an_order

    parts = topology.parts()
    cores = {
        name: at_peak(cost, order["cpu_ms_by_part"][name]) / 1000
        for name, cost in page["cpu_ms_by_part"].items()
        if name not in ("lab", "provider", "mail")  # a real shop does not run these
    }
    instances = {
        name: max(LEAST_REPLICAS, math.ceil(needed / BUSY))
        for name, needed in cores.items()
        if name in parts and parts[name].scalable
    }
    return Plan(
        requests,
        orders,
        at_peak(page["sql"], order["sql"]),
        # Little's law: the number in use is the rate times the time for which each is held.
        at_peak(page["sql_ms"], order["sql_ms"]) / 1000,
        pool_size * sum(count for name, count in instances.items() if parts[name].has_schema),
        daily_users * usage.orders_per_user * 365 * order["more"]["bytes_each"] / 1e9,
        cores,
        instances,
    )
