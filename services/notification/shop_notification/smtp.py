"""An SMTP client with a pool of connections, which stay open from one e-mail to the next.

A send that fails raises `Invalid` if this e-mail is rejected (5xx), `Deferred` if it is to be tried
later (4xx), or `Unavailable` if the fault is the server's and would meet any e-mail.

With a login or smtps://, TLS is required and the certificate is checked. Otherwise STARTTLS is
used wherever it is offered, with any certificate (opportunistic TLS, RFC 7435). An attacker who
could forge one could also strip the offer, so a check would only stop mail to self-signed relays.
"""

import asyncio
import re
import ssl
from functools import partial
from urllib.parse import unquote, urlsplit

from aiosmtplib import (
    SMTP,
    SMTPDataError,
    SMTPException,
    SMTPRecipientRefused,
    SMTPRecipientsRefused,
    SMTPResponseException,
)

from shop_chassis.calls.dependency import TIMED_OUT, Dependency
from shop_chassis.errors import Invalid, Unavailable, describe
from shop_notification.domain import Deferred
from shop_notification.mime import DOMAIN, SENDER

_SERVER_FAULTS = (421, 530)  # shutting down, and authentication required
_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+", re.ASCII)


class SmtpClient:
    def __init__(self, url: str, dependency: Dependency) -> None:
        """`url` is smtp://HOST:PORT or smtps://HOST:PORT, with USER:PASSWORD@ if need be."""
        server = urlsplit(url)
        implicit_tls, logs_in = server.scheme == "smtps", bool(server.username or server.password)
        tls = ssl.create_default_context()
        if not (implicit_tls or logs_in):
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        self._dependency = dependency
        self._idle: list[SMTP] = []
        self._new_client = partial(
            SMTP,
            hostname=server.hostname,
            port=server.port,
            username=server.username and unquote(server.username),
            password=server.password and unquote(server.password),
            use_tls=implicit_tls,
            start_tls=True if logs_in and not implicit_tls else None,  # None: if it is offered
            tls_context=tls,
            local_hostname=DOMAIN,
            timeout=None,
        )

    async def send(self, to: str, message: bytes) -> None:
        if not _ADDRESS.fullmatch(to):
            raise Invalid("bad-address", "That is no e-mail address.")
        attempt = partial(self._attempt, to, message)
        await self._dependency.call("mail.Send", attempt, idempotent=False)

    def close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()

    async def _attempt(self, to: str, message: bytes, timeout: float) -> None:
        client = self._idle.pop() if self._idle else self._new_client()
        try:
            async with asyncio.timeout(timeout):
                if not client.is_connected:
                    await client.connect()
                await client.sendmail(SENDER, to, message)
        except (SMTPException, OSError) as error:
            client.close()  # or a late reply would be taken for the answer to the next command
            raise _classify(error) from None
        self._idle.append(client)


def _classify(error: Exception) -> Exception:
    """The server's own text is left out, since it may quote the address."""
    if isinstance(error, SMTPRecipientsRefused):
        (error,) = error.recipients
    match error:
        case SMTPRecipientRefused() | SMTPDataError() if error.code not in _SERVER_FAULTS:
            refusal = Invalid if error.code >= 500 else Deferred
            return refusal("mail-refused", f"SMTP answered {error.code}.")
        case TimeoutError():
            return Unavailable("mail", TIMED_OUT)
        case SMTPResponseException():
            return Unavailable("mail", f"{type(error).__name__}: SMTP answered {error.code}")
    return Unavailable("mail", describe(error))
