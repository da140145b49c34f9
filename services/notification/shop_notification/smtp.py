"""SMTP, over connections that stay open from one e-mail to the next.

A send ends in one of four ways: accepted; `Invalid`, this e-mail is refused for good; `PutOff`,
this e-mail is refused for now; or `Unavailable`, which says nothing about this e-mail.

With a login or smtps://, TLS is required and the certificate is checked. Otherwise STARTTLS is
used wherever it is offered, with any certificate (opportunistic TLS, RFC 7435). Whoever could
forge one could as well hide the offer, so a check would only stop mail to self-signed relays.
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
    SMTPResponseException,
    SMTPSenderRefused,
)

from shop_chassis.calls.dependency import TIMED_OUT, Dependency
from shop_chassis.errors import Invalid, Unavailable, describe
from shop_notification.domain import PutOff
from shop_notification.mime import DOMAIN, SENDER

# Answers that are about the server or about us: closing down, and sign-in needed.
_NOT_ABOUT_THE_MAIL = (421, 530)
_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+", re.ASCII)


class Smtp:
    def __init__(self, url: str, dependency: Dependency) -> None:
        """`url` is smtp://HOST:PORT or smtps://HOST:PORT, with USER:PASSWORD@ if need be."""
        server = urlsplit(url)
        implicit_tls, signs_in = server.scheme == "smtps", bool(server.username or server.password)
        tls = ssl.create_default_context()
        if not (implicit_tls or signs_in):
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
            start_tls=True if signs_in and not implicit_tls else None,  # None: if it is offered
            tls_context=tls,
            local_hostname=DOMAIN,
            timeout=None,
        )

    async def send(self, to: str, message: bytes) -> None:
        if not _ADDRESS.fullmatch(to):
            raise Invalid("bad-address", "That is no e-mail address.")
        await self._dependency.call("mail.Send", partial(self._try, to, message), idempotent=False)

    def hang_up(self) -> None:
        while self._idle:
            self._idle.pop().close()

    async def _try(self, to: str, message: bytes, timeout: float) -> None:
        client = self._idle.pop() if self._idle else self._new_client()
        try:
            async with asyncio.timeout(timeout):
                await _transfer(client, to, message)
        except (SMTPException, OSError) as error:
            client.close()  # or a late reply would be taken for the answer to the next command
            raise _understand(error) from None
        self._idle.append(client)


async def _transfer(client: SMTP, to: str, message: bytes) -> None:
    """What `sendmail` does, without parsing both addresses twice, which is a third of its cost."""
    if not client.is_connected:
        await client.connect()
    if client.is_ehlo_or_helo_needed:
        await client.ehlo()
    reply = await client.execute_command(b"MAIL", f"FROM:<{SENDER}>".encode())
    if reply.code >= 300:
        raise SMTPSenderRefused(reply.code, reply.message, SENDER)
    reply = await client.execute_command(b"RCPT", f"TO:<{to}>".encode())
    if reply.code >= 300:
        raise SMTPRecipientRefused(reply.code, reply.message, to)
    await client.data(message)


def _understand(error: Exception) -> Exception:
    """The server's own words are left out, since they may quote the address."""
    match error:
        case SMTPRecipientRefused() | SMTPDataError() if error.code not in _NOT_ABOUT_THE_MAIL:
            refusal = Invalid if error.code >= 500 else PutOff
            return refusal("mail-refused", f"SMTP answered {error.code}.")
        case TimeoutError():
            return Unavailable("mail", TIMED_OUT)
        case SMTPResponseException():
            return Unavailable("mail", f"{type(error).__name__}: SMTP answered {error.code}")
    return Unavailable("mail", describe(error))
