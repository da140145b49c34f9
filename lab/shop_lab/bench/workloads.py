"""The benchmark's workloads. An answer counts only if it is complete and has the right content."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from time import monotonic

from shop_lab.bench import baselines, data
from shop_lab.bench.meter import Meter, Result
from shop_lab.postgres import connected
from shop_lab.traffic.client import Client, Reply, get_each
from shop_lab.traffic.pacing import closed_loop, open_loop
from shop_lab.traffic.samples import Action, Recorder
from shop_lab.traffic.shoppers import API, Shoppers
from shop_ops.audit import audit, in_flight
from shop_ops.errors import ShopError
from shop_ops.runtime import Progress
from shop_ops.stack import Stack

CONNECTIONS = 50
BUYERS = 200  # each waits on the provider, so it takes more of them to saturate the shop
SALE = ((0, 80, 5), (5, 600, 10), (15, 80, 5))  # from which second, orders a second, seconds
PEAK_ENDS = 15
PROVIDER_MS = 20


@dataclass(frozen=True)
class Size:
    products: int = 10_000
    orders: int = 500_000
    customers: int = 50_000
    seconds: float = 10
    sustained_seconds: float = 60


class Workloads:
    def __init__(
        self, stack: Stack, shoppers: Shoppers, meter: Meter, size: Size, progress: Progress
    ) -> None:
        self._stack = stack
        self._shoppers = shoppers
        self._meter = meter
        self._size = size
        self._progress = progress
        self._choose = shoppers.random.choice
        self._tokens: list[str] = []

    async def bare_route(self) -> Result:
        with baselines.bare_route(self._stack.home.folder("bench")) as (url, pids):
            client = Client(url)
            return await self._capacity(
                lambda: _expect(b"true", client.send("GET", "/ready")), Meter({"all": pids})
            )

    async def browse_cold(self) -> Result:
        """Just after a start, when most product pages are not in the gateway's cache."""
        pages = self._shoppers.browsing()
        return await self._capacity(lambda: _expect("৳".encode(), pages()))

    async def browse(self) -> Result:
        paths = [f"/products/{sku}" for sku in self._shoppers.skus]
        for gateway in self._stack.instances.find("gateway"):
            await get_each(gateway.probe_url or "", paths, CONNECTIONS)
        return await self.browse_cold()

    async def product_json(self) -> Result:
        sku, client = self._shoppers.skus[0], self._shoppers.client
        return await self._capacity(
            lambda: _expect(sku.encode(), client.send("GET", f"{API}/products/{sku}"))
        )

    async def lone_checkout(self) -> Result:
        result = await self._meter.capacity(self._buy, 1, self._size.seconds / 2)
        self._shoppers.attempts.clear()
        result.more["p50_beyond_provider_ms"] = round(result.p50_ms - PROVIDER_MS, 1)
        return result

    async def paid_orders(self) -> Result:
        return await self._sustain(None)

    async def paid_orders_one_product(self) -> Result:
        return await self._sustain(self._shoppers.skus[:1])

    async def eid_sale(self) -> Result:
        """Here an order that is accepted as pending counts too."""

        async def load(into: Recorder) -> None:
            buy = self._shoppers.checkout
            await asyncio.gather(
                *(open_loop(buy, into, rate, seconds, after=at) for at, rate, seconds in SALE)
            )

        settling = asyncio.create_task(self._seconds_to_settle(after=PEAK_ENDS))
        result = await self._meter.measure(load)
        result.more["all_paid_after_s"] = await settling
        await self._catch_up()
        return result

    async def order_history(self) -> Result:
        await self._add_history()
        gateways = [Client(each.probe_url or "") for each in self._stack.instances.find("gateway")]
        return await self._capacity(
            lambda: self._history(
                self._choose(gateways), f"{API}/orders", self._choose(self._tokens)
            )
        )

    async def express_history(self) -> Result:
        await self._add_history()
        customers = [data.customer_id(number) for number in range(self._size.customers)]
        folder, database = self._stack.home.folder("bench"), self._stack.database_url("order")
        with baselines.express(folder, database, self._progress) as (url, pids):
            client = Client(url)
            postgres = [each.pid for each in self._stack.instances.find("postgres") if each.pid]
            return await self._capacity(
                lambda: self._history(client, f"/orders/{self._choose(customers)}"),
                Meter({"express": pids, "postgres": postgres}),
            )

    async def _capacity(self, action: Action, meter: Meter | None = None) -> Result:
        return await (meter or self._meter).capacity(action, CONNECTIONS, self._size.seconds)

    async def _history(self, client: Client, path: str, token: str = "") -> Reply:
        reply = await client.send("GET", path, None, token)
        orders = min(20, self._size.orders // self._size.customers)
        reply.wrong = reply.status != 200 or reply.body.count(b'"shipped"') < orders
        return reply

    async def _buy(self, skus: list[str] | None = None) -> Reply:
        return await _expect(b'"paid"', self._shoppers.checkout(skus))

    async def _sustain(self, skus: list[str] | None) -> Result:
        """The clock runs until the last event has taken effect and the last e-mail is sent."""
        behind = 0.0

        async def load(into: Recorder) -> None:
            nonlocal behind
            await closed_loop(lambda: self._buy(skus), into, BUYERS, self._size.sustained_seconds)
            ended = monotonic()
            async with connected(self._stack) as connection:
                await in_flight.wait_for_all(connection, 300)
            behind = monotonic() - ended

        size_before = await self._stored_bytes()
        result = await self._meter.measure(load)
        grown = await self._stored_bytes() - size_before
        result.more["bytes_each"] = round(grown / len(self._shoppers.attempts))
        result.more["caught_up_after_s"] = round(behind, 1)
        await self._catch_up()
        return result

    async def _stored_bytes(self) -> int:
        """The size of the tables and indexes that are never pruned."""
        sql = """SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables
                 WHERE schemaname <> 'provider' AND relname NOT IN ('outbox', 'inbox')"""
        async with connected(self._stack) as connection:
            return int(await connection.fetchval(sql))

    async def _seconds_to_settle(self, after: float) -> float:
        await asyncio.sleep(after)
        ended = monotonic()
        async with connected(self._stack) as connection:
            now = await connection.fetchval("SELECT now()")
            while await in_flight.orders(connection, now):
                await asyncio.sleep(0.05)
        return round(monotonic() - ended, 1)

    async def _catch_up(self) -> None:
        self._shoppers.attempts.clear()
        report = await audit(self._stack.database_url(), wait=300)
        if not report.ok or report.orders.keys() != {"paid"}:
            raise ShopError(f"The audit failed after the load: {report}")

    async def _add_history(self) -> None:
        if not self._tokens:
            self._progress(f"Adding {self._size.orders:,} past orders")
            await data.add_history(self._stack, self._size.orders, self._size.customers)
            self._tokens = await data.sign_in(self._stack, self._size.customers)


async def _expect(text: bytes, request: Awaitable[Reply]) -> Reply:
    reply = await request
    reply.wrong = not (reply.complete and text in reply.body)
    return reply
