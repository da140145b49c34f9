"""Mixed load that runs beside a test, and remembers what each shopper was told."""

import asyncio
import time
from contextlib import asynccontextmanager

from shop_chassis.faults import Fault
from shop_lab import faults
from shop_lab.postgres import connected
from shop_lab.traffic.client import get_each
from shop_lab.traffic.pacing import open_loop
from shop_lab.traffic.scraping import scrape, total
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


class VerifyingShoppers(Shoppers):
    """Shoppers who send an unanswered checkout again, and sometimes cancel."""

    def __init__(self, stack, seed=0):
        super().__init__(stack.url("shop"), seed=seed)
        self.stack = stack
        self.cancelled = {}  # order id -> the status of the request to cancel it
        self._verified = 0

    async def prepare(self, products=12):
        """Open every page at each gateway, so that the cache can serve them in an outage."""
        await self.arrive(guests=100)
        self.skus, self.words = self.skus[:products], self.words[:4]
        paths = ["/", *(f"/products/{sku}" for sku in self.skus)]
        paths += [f"/categories/{slug}" for slug in self.categories]
        paths += [f"/search?q={word}" for word in self.words]
        for gateway in self.stack.instances.find("gateway"):
            assert await get_each(gateway.probe_url, paths) == {200}
        return self

    async def cancel(self):
        attempt = self.random.choice(self.attempts[-50:]) if self.attempts else None
        if attempt and attempt.status == 201 and attempt.order_id not in self.cancelled:
            self.cancelled[attempt.order_id] = 0
            path = f"{API}/orders/{attempt.order_id}/cancel"
            reply = await self.send("cancel", path, attempt.token, "POST")
            self.cancelled[attempt.order_id] = reply.status
            return reply

    @asynccontextmanager
    async def sending(self, action, rate):
        stop = asyncio.Event()
        running = asyncio.create_task(open_loop(action, self.recorder, rate, 3600, stop=stop))
        try:
            yield
        finally:
            stop.set()
            await running

    async def until_recovered(self, since, within=30, normal_for=1.5):
        """Returns the seconds from `since` to the last request that was not answered normally."""
        while True:
            await asyncio.sleep(0.25)
            samples = self.recorder.select(since=since)
            odd = [s for s in samples if s.status not in (200, 201) or s.degraded]
            last = max((s.due for s in odd), default=since)
            # A checkout that ends as pending is recorded only after the gateway's 2 s wait.
            if time.monotonic() - last > normal_for + 2.1:
                return last - since
            assert last - since < within, f"still not normal: {odd[-3:]}"

    async def verify(self, backlog_within=30):
        """Audit, and compare what each shopper was told with the orders as they ended."""
        attempts, self._verified = self.attempts[self._verified :], len(self.attempts)
        unanswered = (each for each in attempts if each.status in UNKNOWN)
        await asyncio.gather(*(self._resend(unanswered) for _ in range(100)))
        report = await audit(self.stack.database_url(), wait=backlog_within)
        assert report.ok, report

        sql = 'SELECT *, id::text AS order_id FROM "order".orders WHERE idempotency_key = ANY($1)'
        async with connected(self.stack) as connection:
            rows = await connection.fetch(sql, [each.key for each in attempts])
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
    await asyncio.to_thread(faults.inject, stack, Fault(target=target, since=time.time(), **fault))


def pids(stack):
    return {each.name: each.pid for each in stack.runtime.instances()}


async def metric(stack, part, name, **labels):
    """The sum over a part's instances of the samples with these labels."""
    instances = await asyncio.to_thread(stack.instances.find, part)
    return sum([total(await scrape(each.probe_url), name, labels) for each in instances])
