"""The mailer leases a batch of queued e-mail, sends each one, and records them in one statement.

Delivery is at least once. If the process dies between sending and recording, the lease expires and
the batch is sent again with the same Message-IDs, by which the receiver can drop the duplicates.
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
from shop_notification.domain import Deferred, QueuedEmail
from shop_notification.smtp import SmtpClient
from shop_notification.store import EmailQueue

MAX_BATCH = 200
CONNECTIONS = 8
LEASE = timedelta(seconds=8)
# Fractions of a lease. No send starts after the first or runs past the second, so a replica that
# was slow or frozen does not send e-mail that another replica has leased since.
START_BY, FINISH_BY = 0.35, 0.9


class Mailer:
    def __init__(
        self, queue: EmailQueue, composer: Composer, smtp: SmtpClient, lease: timedelta = LEASE
    ) -> None:
        self._queue = queue
        self._composer = composer
        self._smtp = smtp
        self._lease = lease
        self._batch_size = MAX_BATCH
        self._sent: list[str] = []  # kept through an outage of Postgres, until they are recorded
        self._retry_in: dict[str, timedelta] = {}

    async def run_once(self) -> bool:
        """Returns whether more e-mail may be waiting."""
        await self._record()
        leased_at, lease = monotonic(), self._lease.total_seconds()
        waiting = deque(await self._queue.claim(self._batch_size, self._lease))
        if not waiting:
            self._smtp.close_idle()  # before the server times them out
            return False
        was_full = len(waiting) == self._batch_size
        try:
            with deadline.within(leased_at + FINISH_BY * lease - monotonic()):
                await self._send_all(waiting, stop_at=leased_at + START_BY * lease)
        except Unavailable:
            self._batch_size = 1  # probe with one e-mail until the outage is over
            raise
        finally:
            if monotonic() < leased_at + FINISH_BY * lease:  # still ours, so release what is left
                self._retry_in |= {queued.id: timedelta(0) for queued in waiting}
            await self._record()
        self._batch_size = min(4 * self._batch_size, MAX_BATCH)
        return was_full or bool(waiting)

    async def _send_all(self, waiting: deque[QueuedEmail], stop_at: float) -> None:
        """E-mail that was not attempted, or that met an outage, is left in `waiting`."""
        products = await self._composer.products_for(waiting)
        outages: list[Unavailable] = []

        async def sender() -> None:
            while waiting and not outages and monotonic() < stop_at:
                queued = waiting.popleft()
                try:
                    await self._send(queued, products)
                except Unavailable as outage:
                    outages.append(outage)
                    waiting.append(queued)

        await asyncio.gather(*(sender() for _ in range(min(len(waiting), CONNECTIONS))))
        if outages:
            raise outages[0]

    async def _send(self, queued: QueuedEmail, products: dict[str, Product]) -> None:
        try:
            with tracing.resume(f"send {queued.kind} e-mail", queued.traceparent):
                email = await self._composer.compose(queued, products)
                await self._smtp.send(email.to, mime.encode(email, queued))
        except NotFound:  # the reset's link is gone, so there is nothing to send
            log.warning("dropped the e-mail of a reset that has expired or been used", id=queued.id)
        except Refused as refusal:
            if isinstance(refusal, Deferred) and (backoff := queued.backoff()):
                self._retry_in[queued.id] = backoff
            else:
                await self._queue.dead_letter(queued, str(refusal))
            return
        self._sent.append(queued.id)

    async def _record(self) -> None:
        retry_in, self._retry_in = self._retry_in, {}  # if these are lost, their leases expire
        if self._sent or retry_in:
            await self._queue.settle(self._sent, retry_in)
            self._sent = []
