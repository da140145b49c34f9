"""Send the queued e-mail: lease a batch, send each one, then record them all in one statement.

It is sent at least once. If the process dies between sending and recording, the lease runs out
and the batch goes again with the same Message-IDs, by which the receiver can drop the copies.
"""

import asyncio
from collections import deque
from datetime import timedelta
from time import monotonic

from shop.catalog.v1.catalog_pb2 import Product
from shop_chassis import deadline
from shop_chassis.errors import NotFound, Refused, Unavailable
from shop_chassis.telemetry import tracing
from shop_chassis.telemetry.logs import log
from shop_notification import mime
from shop_notification.composer import Composer
from shop_notification.domain import Outgoing, PutOff
from shop_notification.outgoing import Queue
from shop_notification.smtp import Smtp

BATCH = 200
CONNECTIONS = 8
LEASE = timedelta(seconds=8)
# Shares of a lease. No send starts after the first or runs past the second, so a replica that
# was slow or frozen does not send what another has taken over.
LAST_START, LAST_END = 0.35, 0.9


class Postman:
    def __init__(
        self, queue: Queue, composer: Composer, smtp: Smtp, lease: timedelta = LEASE
    ) -> None:
        self._queue = queue
        self._composer = composer
        self._smtp = smtp
        self._lease = lease
        self._most = BATCH
        self._done: list[str] = []  # kept through an outage of Postgres, until it is recorded
        self._again: dict[str, timedelta] = {}

    async def run_once(self) -> bool:
        await self._record()
        leased_at, lease, asked = monotonic(), self._lease.total_seconds(), self._most
        waiting = deque(await self._queue.claim(asked, self._lease))
        if not waiting:
            self._smtp.hang_up()  # before the server tires of an idle connection
            return False
        was_full = len(waiting) == asked
        try:
            with deadline.within(leased_at + LAST_END * lease - monotonic()):
                await self._send_all(waiting, stop_at=leased_at + LAST_START * lease)
        except Unavailable:
            self._most = 1  # enough to find out when the outage is over
            raise
        finally:
            if monotonic() < leased_at + LAST_END * lease:
                self._again |= {mail.id: timedelta(0) for mail in waiting}
            await self._record()
        self._most = min(4 * asked, BATCH)
        return was_full or bool(waiting)

    async def _send_all(self, waiting: deque[Outgoing], stop_at: float) -> None:
        """Whatever was not dealt with is left in `waiting`."""
        products = await self._composer.products_in(waiting)
        outages: list[Unavailable] = []

        async def one_by_one() -> None:
            while waiting and not outages and monotonic() < stop_at:
                mail = waiting.popleft()
                try:
                    await self._send(mail, products)
                except Unavailable as outage:
                    outages.append(outage)
                    waiting.append(mail)

        await asyncio.gather(*(one_by_one() for _ in range(min(len(waiting), CONNECTIONS))))
        if outages:
            raise outages[0]

    async def _send(self, mail: Outgoing, products: dict[str, Product]) -> None:
        try:
            with tracing.resume(f"send {mail.kind} e-mail", mail.traceparent):
                letter = await self._composer.write(mail, products)
                await self._smtp.send(letter.to, mime.encode(letter, mail))
        except NotFound:  # only a reset's link can be gone, and then there is nothing to send
            log.warning("dropped the e-mail of a reset that has expired or been used", id=mail.id)
        except Refused as refusal:
            if isinstance(refusal, PutOff) and (wait := mail.next_try_in()):
                self._again[mail.id] = wait
            else:
                await self._queue.abandon(mail, str(refusal))
            return
        self._done.append(mail.id)

    async def _record(self) -> None:
        again, self._again = self._again, {}  # if this is lost, their leases just run out
        if self._done or again:
            await self._queue.settle(self._done, again)
            self._done = []
