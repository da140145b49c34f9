"""A drill's load. Requests start on schedule, and are timed from then, retries included."""

import asyncio
from collections.abc import Mapping
from time import monotonic
from typing import Any

from shop_lab.drills.format import Setup, Stream
from shop_lab.drills.measures import Answer
from shop_lab.traffic.client import NO_ANSWER, Reply
from shop_lab.traffic.pacing import at_rate
from shop_lab.traffic.shoppers import API, Shoppers
from shop_ops.errors import ShopError

LONGEST = 3600  # seconds; a stream with no end of its own runs until it is stopped
WARM_WITHIN, GOOD_IN_A_ROW = 30, 4
_BROWSING = ("home", "search", *["category"] * 2, *["product"] * 6)

Truths = dict[str, dict[str, Any]]  # by path: what the shop answered before anything was changed


class Crowd:
    def __init__(self, url: str, load: Mapping[str, Stream], setup: Setup) -> None:
        self._shoppers = Shoppers(url)
        self._url = url
        self._load = load
        self._setup = setup
        self.truths: Truths = {}
        self.answers: list[Answer] = []

    @property
    def guest_ids(self) -> list[str]:
        return [token.partition(".")[0] for token in self._shoppers.tokens]

    async def arrive(self) -> None:
        """The shop may still be working off the last half's requests, so this is patient."""
        give_up_at = monotonic() + WARM_WITHIN
        while not self._shoppers.tokens:
            try:
                await self._shoppers.arrive(self._setup.guests)
            except ShopError:
                if monotonic() > give_up_at:
                    raise
                self.leave()
                self._shoppers = Shoppers(self._url)
                await asyncio.sleep(0.2)
        for token in self._shoppers.tokens:
            for sku in self._shoppers.skus[: self._setup.cart_lines]:
                await self._insist("PUT", f"{API}/cart/lines/{sku}", {"quantity": 1}, token)

    async def learn_truths(self) -> Truths:
        checked = (each for each in self._load.values() if each.unchanged)
        paths = {path for stream in checked for path in self._paths(stream)}
        return {path: (await self._insist("GET", path)).json() for path in paths}

    async def warm_up(self) -> None:
        """Until every kind of request is answered in full: connections open, breakers closed."""
        give_up_at = monotonic() + WARM_WITHIN
        for name, stream in self._load.items():
            good = 0
            while good < GOOD_IN_A_ROW:
                reply, _ = await self._ask(stream, tries=1)
                good = good + 1 if reply.status in (200, 201) and not reply.degraded else 0
                if not good and (monotonic() > give_up_at or reply.status in (401, 404, 405, 422)):
                    got = "a degraded answer" if reply.degraded else reply.status or "no answer"
                    raise ShopError(f"Before any fault, the load {name!r} gets {got}.")
                await asyncio.sleep(0 if good else 0.1)

    async def run(self, began: float, stop: asyncio.Event) -> None:
        self._shoppers.client.timeout = self._setup.patience
        await asyncio.gather(*(self._send(name, began, stop) for name in self._load))

    def leave(self) -> None:
        self._shoppers.client.close()

    async def _send(self, name: str, began: float, stop: asyncio.Event) -> None:
        stream = self._load[name]

        async def one(due: float) -> None:
            reply, path = await self._ask(stream, self._setup.tries)
            wrong = reply.status == 200 and self._is_wrong(stream, path, reply)
            seconds = monotonic() - due
            self.answers.append(
                Answer(name, due - began, seconds, reply.status, reply.degraded, wrong)
            )

        await asyncio.sleep(stream.since)
        await at_rate(stream.rate, (stream.until or LONGEST) - stream.since, one, stop)

    async def _ask(self, stream: Stream, tries: int) -> tuple[Reply, str]:
        shoppers, path = self._shoppers, ""
        attempt = len(shoppers.attempts)
        if stream.get:
            path = shoppers.random.choice(self._paths(stream))
        for retry in range(tries):
            if stream.do == "checkout" and retry:
                reply = await shoppers.submit(shoppers.attempts[attempt])  # under the same key
            elif stream.do == "checkout":
                reply = await shoppers.checkout(0, [self._any_sku(stream)])
            elif stream.do:
                action = shoppers.random.choice(_BROWSING) if stream.do == "browse" else stream.do
                reply = await getattr(shoppers, action)(0)
            else:
                reply = await shoppers.client.send("GET", path)
            if NO_ANSWER < reply.status < 500:
                break
        return reply, path

    def _is_wrong(self, stream: Stream, path: str, reply: Reply) -> bool:
        """An answer that admits to not knowing a value is degraded, and not wrong."""
        told = reply.json() if stream.unchanged else {}
        return any(
            told.get(key) != self.truths[path].get(key)
            and not (reply.degraded and told.get(key) is None)
            for key in stream.unchanged
        )

    def _any_sku(self, stream: Stream) -> str:
        return self._shoppers.random.choice(self._shoppers.skus[: stream.products])

    def _paths(self, stream: Stream) -> list[str]:
        skus = self._shoppers.skus[: stream.products]
        return [(stream.get or "").replace("{sku}", sku) for sku in skus]

    async def _insist(self, method: str, path: str, body: object = None, token: str = "") -> Reply:
        give_up_at = monotonic() + WARM_WITHIN
        while True:
            reply = await self._shoppers.client.send(method, path, body, token)
            if reply.status == 200 and not reply.degraded:
                return reply
            if reply.status in (401, 404, 422) or monotonic() > give_up_at:
                raise ShopError(f"{method} {path} gets {reply.status or 'no answer'}.")
            await asyncio.sleep(0.1)
