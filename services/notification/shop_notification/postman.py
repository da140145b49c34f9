"""Send the queued e-mail: lease a batch, send each one, then record them all in one statement.

It is sent at least once. If the process dies between sending and recording, the lease runs out
and the batch goes again with the same Message-IDs, by which a mail client drops the copies.
"""

from datetime import timedelta
from time import monotonic

from shop.catalog.v1.catalog_pb2 import Product
from shop_chassis import deadline
from shop_chassis.errors import Refused
from shop_chassis.telemetry import tracing
from shop_chassis.telemetry.logs import log
from shop_notification import mime
from shop_notification.composer import Composer
from shop_notification.domain import Outgoing
from shop_notification.outgoing import Queue
from shop_notification.smtp import PutOff, Smtp

BATCH = 200
LEASE = timedelta(seconds=8)
# Seconds into a lease. No send starts after the first or runs past the second, so a replica that
# was slow or frozen never sends what another has taken over.
LAST_START, LAST_END = 2.5, 7.0


class Postman:
    def __init__(self, queue: Queue, composer: Composer, smtp: Smtp) -> None:
        self._queue = queue
        self._composer = composer
        self._smtp = smtp

    async def run_once(self) -> bool:
        leased_at = monotonic()
        batch = await self._queue.claim(BATCH, LEASE)
        if not batch:
            self._smtp.close()  # before the server tires of an idle connection
            return False
        done: list[str] = []
        again = {mail.id: timedelta(0) for mail in batch}
        try:
            with deadline.within(leased_at + LAST_END - monotonic()):
                products = await self._composer.products_in(batch)
                for mail in batch:
                    if monotonic() > leased_at + LAST_START:
                        return True
                    if wait := await self._deliver(mail, products):
                        again[mail.id] = wait
                    else:
                        done.append(mail.id)
                        del again[mail.id]
        finally:
            still_mine = monotonic() < leased_at + LAST_END
            await self._queue.settle(done, again if still_mine else {})
        return len(batch) == BATCH

    async def _deliver(self, mail: Outgoing, products: dict[str, Product]) -> timedelta | None:
        """Returns when to try again, or None once the e-mail is sent or given up."""
        try:
            with tracing.resume(f"send {mail.kind} e-mail", mail.traceparent):
                letter = await self._composer.write(mail, products)
                await self._smtp.send(letter.to, mime.encode(letter, mail))
        except Refused as refusal:
            if isinstance(refusal, PutOff) and (wait := mail.next_try_in()):
                return wait
            log.warning("gave up an e-mail", id=mail.id, kind=mail.kind, reason=str(refusal))
        return None
