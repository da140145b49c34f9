"""The kinds of work that are measured. Only right, undegraded answers count."""

import asyncio
from dataclasses import dataclass
from time import monotonic

import asyncpg

from shop_lab.bench import baselines, data
from shop_lab.bench.meter import Meter, Result
from shop_lab.traffic.client import Client, Reply
from shop_lab.traffic.pacing import Action, at_rate, flat_out
from shop_lab.traffic.shoppers import API, Shoppers
from shop_ops.audit import audit, in_flight
from shop_ops.errors import ShopError
from shop_ops.runtime import Progress
from shop_ops.stack import Stack

CONNECTIONS = 50
BUYERS = 200  # each waits on the provider, so it takes more of them to fill the shop
SALE = ((80, 5), (600, 10), (80, 5))  # orders a second, and for how many seconds
PROVIDER_MS = 20


@dataclass(frozen=True)
class Size:
    products: int = 10_000
    orders: int = 500_000
    customers: int = 50_000
    seconds: float = 10
    sustained_seconds: float = 60


class Works:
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

            async def ask() -> bool:
                return _holds(await client.send("GET", "/ready"), b"true")

            return await Meter({"all": pids}).capacity(ask, CONNECTIONS, self._size.seconds)

    async def browse_cold(self) -> Result:
        """Just after a start, when most product pages are ones that the gateway has not seen."""
        return await self._browse()

    async def browse(self) -> Result:
        for gateway in self._stack.instances.find("gateway"):
            await _open_every_product(Client(gateway.probe_url or ""), self._shoppers.skus)
        return await self._browse()

    async def product_json(self) -> Result:
        sku = self._shoppers.skus[0]

        async def ask() -> bool:
            reply = await self._shoppers.client.send("GET", f"{API}/products/{sku}")
            return _holds(reply, sku.encode())

        return await self._meter.capacity(ask, CONNECTIONS, self._size.seconds)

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
        async def ask() -> bool:
            return (await self._shoppers.checkout(0)).status in (201, 202)

        async def offer(action: Action) -> None:
            async def stage(after: float, rate: float, seconds: float) -> None:
                await asyncio.sleep(after)
                await at_rate(rate, seconds, action)

            starts = [sum(seconds for _, seconds in SALE[:n]) for n in range(len(SALE))]
            await asyncio.gather(*(stage(at, *each) for at, each in zip(starts, SALE, strict=True)))

        settling = asyncio.create_task(self._seconds_to_settle(after=SALE[0][1] + SALE[1][1]))
        result = await self._meter.measure(ask, offer)
        result.more["all_paid_after_s"] = await settling
        await self._catch_up()
        return result

    async def order_history(self) -> Result:
        await self._add_history()
        gateways = [Client(each.probe_url or "") for each in self._stack.instances.find("gateway")]

        async def ask() -> bool:
            reply = await self._choose(gateways).send(
                "GET", f"{API}/orders", None, self._choose(self._tokens)
            )
            return self._is_whole_history(reply)

        return await self._meter.capacity(ask, CONNECTIONS, self._size.seconds)

    async def express_history(self) -> Result:
        await self._add_history()
        customers = [data.customer_id(number) for number in range(self._size.customers)]
        folder, database = self._stack.home.folder("bench"), self._stack.database_url("order")
        with baselines.express(folder, database, self._progress) as (url, pids):
            client = Client(url)

            async def ask() -> bool:
                return self._is_whole_history(
                    await client.send("GET", f"/orders/{self._choose(customers)}")
                )

            postgres = [each.pid for each in self._stack.instances.find("postgres") if each.pid]
            meter = Meter({"express": pids, "postgres": postgres})
            return await meter.capacity(ask, CONNECTIONS, self._size.seconds)

    async def _browse(self) -> Result:
        pages = self._shoppers.browsing()

        async def ask() -> bool:
            reply = await pages(0)
            self._shoppers.recorder.samples.clear()
            return isinstance(reply, Reply) and _holds(reply, "৳".encode())

        return await self._meter.capacity(ask, CONNECTIONS, self._size.seconds)

    def _is_whole_history(self, reply: Reply) -> bool:
        orders = min(20, self._size.orders // self._size.customers)
        return reply.status == 200 and reply.body.count(b'"shipped"') >= orders

    async def _buy(self, skus: list[str] | None = None) -> bool:
        return _holds(await self._shoppers.checkout(0, skus), b'"paid"')

    async def _sustain(self, skus: list[str] | None) -> Result:
        """The clock runs until the last event has taken effect and the last e-mail is sent."""
        behind = 0.0

        async def offer(action: Action) -> None:
            nonlocal behind
            await flat_out(BUYERS, self._size.sustained_seconds, action)
            ended = monotonic()
            connection = await asyncpg.connect(self._stack.database_url())
            await in_flight.outlast(connection, 300)
            await connection.close()
            behind = monotonic() - ended

        size_before = await self._stored_bytes()
        result = await self._meter.measure(lambda: self._buy(skus), offer)
        grown = await self._stored_bytes() - size_before
        result.more["bytes_each"] = round(grown / len(self._shoppers.attempts))
        result.more["caught_up_after_s"] = round(behind, 1)
        await self._catch_up()
        return result

    async def _stored_bytes(self) -> int:
        """In the tables and indexes that are never pruned."""
        connection = await asyncpg.connect(self._stack.database_url())
        size = await connection.fetchval(
            """SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables
               WHERE schemaname <> 'provider' AND relname NOT IN ('outbox', 'inbox')"""
        )
        await connection.close()
        return int(size)

    async def _seconds_to_settle(self, after: float) -> float:
        await asyncio.sleep(after)
        ended, connection = monotonic(), await asyncpg.connect(self._stack.database_url())
        now = await connection.fetchval("SELECT now()")
        while await in_flight.orders(connection, now):
            await asyncio.sleep(0.05)
        await connection.close()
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


async def _open_every_product(client: Client, skus: list[str]) -> None:
    unseen = iter(skus)

    async def open_the_rest() -> None:
        for sku in unseen:
            await client.send("GET", f"/products/{sku}")

    await asyncio.gather(*(open_the_rest() for _ in range(CONNECTIONS)))
    client.close()


def _holds(reply: Reply, text: bytes) -> bool:
    return reply.status in (200, 201) and not reply.degraded and text in reply.body
