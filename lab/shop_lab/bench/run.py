"""Set the shop up, run each workload in turn, and compare the results with their targets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import uvloop

from shop_lab.bench import data
from shop_lab.bench.meter import Meter
from shop_lab.bench.workloads import Size, Workloads
from shop_lab.throwaway import throwaway_stack
from shop_lab.traffic.shoppers import Shoppers
from shop_ops.audit import audit
from shop_ops.catalog_files.client import signed_in
from shop_ops.catalog_files.upload import upload
from shop_ops.runtime import Progress
from shop_ops.stack import Stack

# Order history comes last, since its generated orders would fail the audit that follows the others.
WORKLOADS = (
    "bare_route",
    "browse_cold",
    "browse",
    "product_json",
    "lone_checkout",
    "paid_orders",
    "paid_orders_one_product",
    "eid_sale",
    "order_history",
    "express_history",
)
BASELINES = ("bare_route", "express_history")
MONOLITH_WORKLOADS = ("browse", "product_json", "lone_checkout", "paid_orders")
CHOICES = (*WORKLOADS, "monolith")

Report = dict[str, Any]


@dataclass(frozen=True)
class Target:
    what: str
    measured: float
    must: float
    aim: float
    higher_is_better: bool = True

    @property
    def verdict(self) -> str:
        sign = 1 if self.higher_is_better else -1
        if sign * self.measured < sign * self.must:
            return "missed"
        return "aim met" if sign * self.measured >= sign * self.aim else "reached"


def bench(names: list[str], size: Size, progress: Progress) -> Report:
    report = _on_a_new_stack([name for name in WORKLOADS if name in names], size, progress)
    if "monolith" in names:
        shorter = replace(size, sustained_seconds=size.sustained_seconds / 3)
        report["monolith"] = _on_a_new_stack(MONOLITH_WORKLOADS, shorter, progress, monolith=True)
    judged = [{**asdict(target), "verdict": target.verdict} for target in _targets(report)]
    return report | {"targets": judged}


def _on_a_new_stack(
    names: Sequence[str], size: Size, progress: Progress, *, monolith: bool = False
) -> Report:
    with throwaway_stack() as stack:
        progress(f"Starting a throwaway {'monolith' if monolith else 'shop'}")
        stack.up("local", port=0, monolith=monolith)
        progress(f"Adding {size.products:,} products")
        with signed_in(stack.url("shop"), stack.staff()) as client:
            upload(client, data.products(size.products))
        return uvloop.run(_measure(stack, names, size, progress))


async def _measure(stack: Stack, names: Sequence[str], size: Size, progress: Progress) -> Report:
    await audit(stack.database_url())  # until the new prices have reached the catalog
    shoppers = Shoppers(stack.url("shop"))
    await shoppers.arrive(guests=2000, most_products=size.products)
    services = (each for each in stack.runtime.instances() if each.part != "lab")
    meter = Meter(_servers(stack), [each.probe_url for each in services if each.probe_url])
    workloads, results = Workloads(stack, shoppers, meter, size, progress), {}
    for name in names:
        progress(f"Measuring {name}")
        results[name] = asdict(await getattr(workloads, name)())
    megabytes = max(
        (results[name]["megabytes"] for name in names if name not in BASELINES), default=0
    )
    return {"size": asdict(size), "works": results, "megabytes": megabytes}


def _servers(stack: Stack) -> dict[str, list[int]]:
    servers = defaultdict(list)
    for instance in stack.runtime.instances():
        if instance.pid:
            servers[instance.part].append(instance.pid)
    return servers


def _targets(report: Report) -> Iterator[Target]:
    results = report["works"]
    for name, baseline, must, aim in (
        ("browse", "bare_route", 0.35, 0.55),
        ("product_json", "bare_route", 0.6, 0.95),
        ("paid_orders", "bare_route", 0.06, 0.09),
        ("paid_orders_one_product", "paid_orders", 0.9, 1),
        ("order_history", "express_history", 1, 2),
    ):
        if name in results and baseline in results:
            ratio = round(results[name]["rate"] / results[baseline]["rate"], 3)
            yield Target(f"{name} ÷ {baseline}", ratio, must, aim)
    if browse := results.get("browse"):
        yield Target("browse p99, ms", browse["p99_ms"], 100, 100, False)
    if sale := results.get("eid_sale"):
        yield Target("eid_sale refused", sale["errors"], 0, 0, False)
        yield Target("eid_sale all paid after, s", sale["more"]["all_paid_after_s"], 10, 2, False)
    if lone := results.get("lone_checkout"):
        beyond = lone["more"]["p50_beyond_provider_ms"]
        yield Target("lone_checkout p50 beyond the provider, ms", beyond, 25, 10, False)
    if report["megabytes"]:
        yield Target("memory under load, MiB", report["megabytes"], 1000, 700, False)
