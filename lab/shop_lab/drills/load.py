"""Send a drill's `load`. One sample covers a request and all its retries."""

import asyncio
from collections.abc import Mapping
from functools import partial
from time import monotonic
from typing import Any

from shop_lab.drills.schema import Load, Setup
from shop_lab.traffic.client import NO_ANSWER, Reply
from shop_lab.traffic.pacing import open_loop
from shop_lab.traffic.shoppers import API, Request, Shoppers
from shop_ops.errors import ShopError

UNTIL_STOPPED = 3600  # seconds, which is longer than any drill
WARM_WITHIN, GOOD_IN_A_ROW = 30, 4

Expected = dict[str, dict[str, Any]]  # by path: the default shop's answer, for `unchanged`


class DrillShoppers(Shoppers):
    def __init__(
        self, url: str, loads: Mapping[str, Load], setup: Setup, expected: Expected
    ) -> None:
        super().__init__(url)
        self._loads = loads
        self._setup = setup
        self._expected = expected
        self._actions = {"browse": self.browsing(), "cart": self.cart, "history": self.history}

    @property
    def guest_ids(self) -> list[str]:
        return [token.partition(".")[0] for token in self.tokens]

    async def prepare(self) -> None:
        """Open sessions and fill carts, with retries: the last arm may have left a backlog."""
        give_up_at = monotonic() + WARM_WITHIN
        while not self.tokens:
            self.skus, self.words = [], []
            try:
                await self.arrive(self._setup.guests)
            except ShopError:
                if monotonic() > give_up_at:
                    raise
                await asyncio.sleep(0.2)
        for token in self.tokens:
            for sku in self.skus[: self._setup.cart_lines]:
                await self._until_ok("PUT", f"{API}/cart/lines/{sku}", {"quantity": 1}, token)

    async def read_expected(self) -> Expected:
        checked = (load for load in self._loads.values() if load.unchanged)
        paths = {path for load in checked for path in self._paths(load)}
        return {path: (await self._until_ok("GET", path)).json() for path in paths}

    async def warm_up(self) -> None:
        """Send each load until it is answered in full: connections are open, breakers closed."""
        give_up_at = monotonic() + WARM_WITHIN
        for name, load in self._loads.items():
            good = 0
            while good < GOOD_IN_A_ROW:
                reply = await self._request(name, load, tries=1)
                good = good + 1 if reply.complete else 0
                if not good and (monotonic() > give_up_at or reply.status in (401, 404, 405, 422)):
                    got = "a degraded answer" if reply.degraded else reply.status or "no answer"
                    raise ShopError(f"Before any fault, the load {name!r} gets {got}.")
                await asyncio.sleep(0 if good else 0.1)

    async def run(self, stop: asyncio.Event) -> None:
        self.client.timeout = self._setup.patience
        loops = []
        for name, load in self._loads.items():
            action = partial(self._request, name, load, self._setup.tries)
            seconds = (load.until or UNTIL_STOPPED) - load.since
            loops.append(
                open_loop(action, self.recorder, load.rate, seconds, after=load.since, stop=stop)
            )
        await asyncio.gather(*loops)

    async def _request(self, name: str, load: Load, tries: int) -> Reply:
        path = self.random.choice(self._paths(load)) if load.get else ""
        if load.do == "checkout":  # each try has the same idempotency key
            sku = self.random.choice(self.skus[: load.products])
            send: Request = partial(self.submit, self.new_attempt([sku]))
        else:
            send = self._actions[load.do] if load.do else partial(self.client.send, "GET", path)
        for _ in range(tries):
            if NO_ANSWER < (reply := await send()).status < 500:
                break
        reply.kind = name
        reply.wrong = reply.status == 200 and self._is_wrong(load, path, reply)
        return reply

    def _is_wrong(self, load: Load, path: str, reply: Reply) -> bool:
        """A null in an answer that is marked as degraded is not wrong."""
        got = reply.json() if load.unchanged else {}
        return any(
            got.get(key) != self._expected[path].get(key)
            and not (reply.degraded and got.get(key) is None)
            for key in load.unchanged
        )

    def _paths(self, load: Load) -> list[str]:
        return [(load.get or "").replace("{sku}", sku) for sku in self.skus[: load.products]]

    async def _until_ok(
        self, method: str, path: str, body: object = None, token: str = ""
    ) -> Reply:
        give_up_at = monotonic() + WARM_WITHIN
        while not (reply := await self.client.send(method, path, body, token)).complete:
            if reply.status in (401, 404, 422) or monotonic() > give_up_at:
                raise ShopError(f"{method} {path} gets {reply.status or 'no answer'}.")
            await asyncio.sleep(0.1)
        return reply
