"""Mixed load that runs beside a test, and remembers what each shopper was told."""

import asyncio
import time
from contextlib import asynccontextmanager

import asyncpg
import httpx

from shop_chassis.faults import Fault
from shop_lab.traffic.client import Client
from shop_lab.traffic.pacing import at_rate
from shop_lab.traffic.shoppers import API, Shoppers
from shop_ops.audit import audit

UNKNOWN = (0, 503)
FINAL_STATE = {
    201: {"paid", "cancelled"},
    202: {"paid", "cancelled", "rejected"},
    402: {"rejected"},
    409: {"rejected"},
    422: {"rejected"},
}


class Crowd(Shoppers):
    """Shoppers who send an unanswered checkout again, and sometimes cancel."""

    def __init__(self, stack, seed=0):
        super().__init__(stack.url("shop"), seed=seed)
        self.stack = stack
        self.cancelled = {}  # order id -> the status of the request to cancel it
        self._verified = 0

    async def gather(self, products=12):
        """Open every page at each gateway, so that all are "pages seen before"."""
        await self.arrive(guests=100)
        self.skus, self._words = self.skus[:products], self._words[:4]
        paths = ["/", *(f"/products/{sku}" for sku in self.skus)]
        paths += [f"/categories/{slug}" for slug in self._categories]
        paths += [f"/search?q={word}" for word in self._words]
        for gateway in self.stack.instances.find("gateway"):
            client = Client(gateway.probe_url)
            for path in paths:
                assert (await client.send("GET", path)).status == 200
            client.close()
        return self

    async def cancel(self, due):
        attempt = self.random.choice(self.attempts[-50:]) if self.attempts else None
        if attempt and attempt.status == 201 and attempt.order_id not in self.cancelled:
            self.cancelled[attempt.order_id] = 0
            path = f"{API}/orders/{attempt.order_id}/cancel"
            reply = await self.client.send("POST", path, None, attempt.token)
            self.cancelled[attempt.order_id] = self.recorder.add("cancel", due, reply).status

    @asynccontextmanager
    async def doing(self, action, rate):
        stop = asyncio.Event()
        running = asyncio.create_task(at_rate(rate, 3600, action, stop))
        try:
            yield
        finally:
            stop.set()
            await running

    async def until_calm(self, since, within=30, calm=1.5):
        """Returns the seconds from `since` to the last request that was not answered normally."""
        while True:
            await asyncio.sleep(0.25)
            samples = self.recorder.select(since=since)
            odd = [s for s in samples if s.status not in (200, 201) or s.degraded]
            last = max((s.due for s in odd), default=since)
            # A checkout that ends as pending is recorded only when it has waited its time.
            if time.monotonic() - last > calm + 2.1:
                return last - since
            assert last - since < within, f"still not normal: {odd[-3:]}"

    async def verify(self, backlog_within=30):
        """Audit, and compare what each shopper was told with the orders as they ended."""
        attempts, self._verified = self.attempts[self._verified :], len(self.attempts)
        unanswered = (each for each in attempts if each.status in UNKNOWN)
        await asyncio.gather(*(self._resend(unanswered) for _ in range(100)))
        report = await audit(self.stack.database_url(), wait=backlog_within)
        assert report.ok, report

        connection = await asyncpg.connect(self.stack.database_url())
        sql = 'SELECT *, id::text AS order_id FROM "order".orders WHERE idempotency_key = ANY($1)'
        rows = await connection.fetch(sql, [each.key for each in attempts])
        await connection.close()
        orders = {row["idempotency_key"]: row for row in rows}
        assert len(orders) == len(rows)
        for attempt in attempts:
            self._compare(attempt, orders.get(attempt.key))
        return rows

    async def _resend(self, attempts):
        for attempt in attempts:
            async with asyncio.timeout(60):
                while (await self.submit(attempt)).status in (*UNKNOWN, 429):
                    await asyncio.sleep(0.5)

    def _compare(self, attempt, order):
        if attempt.status == 429:
            assert order is None, attempt
            return
        assert order and order["order_id"] == attempt.order_id, attempt
        assert order["status"] in FINAL_STATE[attempt.status], (attempt, order)
        assert attempt.total_minor in (None, order["total"]), (attempt, order)
        asked_to_cancel = self.cancelled.get(attempt.order_id)
        if asked_to_cancel not in UNKNOWN:
            assert (order["status"] == "cancelled") == (asked_to_cancel == 200), (attempt, order)
        if order["rejection_cause"] == "card-declined":
            assert attempt.body["card"] == "tok_declined", (attempt, order)


async def inject(stack, target, **fault):
    await asyncio.to_thread(stack.inject, Fault(target=target, since=time.time(), **fault))


def pids(stack):
    return {each.name: each.pid for each in stack.runtime.instances()}


async def metric(stack, part, name, **labels):
    """The sum over a part's instances of the samples with these labels."""
    total = 0
    async with httpx.AsyncClient(verify=False) as web:
        for instance in await asyncio.to_thread(stack.instances.find, part):
            for sample, has, value in (await web.get(instance.probe_url + "/metrics.json")).json():
                if sample == name and labels.items() <= has.items():
                    total += value
    return total
