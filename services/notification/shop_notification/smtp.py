"""One SMTP connection, kept open from one e-mail to the next.

A send ends in one of four ways: accepted; `Invalid`, this e-mail is refused for good; `PutOff`,
this e-mail is refused for now; or `Unavailable`, which says nothing about this e-mail.
"""

import asyncio
from urllib.parse import unquote, urlsplit

import aiosmtplib

from shop_chassis.calls.dependency import TIMED_OUT, Dependency
from shop_chassis.errors import Invalid, Refused, Unavailable
from shop_notification.mime import DOMAIN, SENDER

CLOSING = 421  # the server is going away


class PutOff(Refused):
    """As with a full mailbox, or greylisting."""


class Smtp:
    def __init__(self, url: str, dependency: Dependency) -> None:
        """`url` is smtp://HOST:PORT, or smtps://USER:PASSWORD@HOST:PORT for TLS."""
        server = urlsplit(url)
        self._dependency = dependency
        self._client = aiosmtplib.SMTP(
            hostname=server.hostname,
            port=server.port,
            username=server.username and unquote(server.username),
            password=server.password and unquote(server.password),
            use_tls=server.scheme == "smtps",
            # A password never travels in the clear.
            start_tls=server.scheme != "smtps" and server.password is not None,
            local_hostname=DOMAIN,
            timeout=None,
        )

    async def send(self, to: str, message: bytes) -> None:
        async def one_try(timeout: float) -> None:
            try:
                async with asyncio.timeout(timeout):
                    if not self._client.is_connected:
                        await self._client.connect()
                    await self._client.sendmail(SENDER, [to], message)
            except (aiosmtplib.SMTPException, OSError) as error:
                raise self._understand(error) from None

        await self._dependency.call("mail.Send", one_try, idempotent=False)

    def close(self) -> None:
        self._client.close()

    def _understand(self, error: Exception) -> Exception:
        if isinstance(error, aiosmtplib.SMTPRecipientsRefused):
            error = error.recipients[0]
        about_this_mail = aiosmtplib.SMTPRecipientRefused, aiosmtplib.SMTPDataError
        if isinstance(error, about_this_mail) and error.code != CLOSING:
            refusal = Invalid if error.code >= 500 else PutOff
            return refusal("mail-refused", f"SMTP answered {error.code}.")
        self.close()  # or a late reply would be taken for the answer to the next command
        reason = TIMED_OUT if isinstance(error, TimeoutError) else type(error).__name__
        return Unavailable("mail", reason)
