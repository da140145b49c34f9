"""A service's certificate, read again whenever its files change, so renewal needs no restart.

Files that a peer would refuse never replace ones that work. A process with no valid certificate
says why in its log, and is not ready.
"""

import ssl
import time
from contextlib import suppress
from pathlib import Path

from shop_chassis.protocol import Identity
from shop_chassis.settings import ConfigurationError
from shop_chassis.telemetry.logs import log, warn_rate_limited

WARN_WITHIN = 14 * 86400  # seconds; renewal is due long before


class Certificate:
    def __init__(self, service: str, authority: Path, certificate: Path, key: Path) -> None:
        self._service = service
        self._files = authority, certificate, key
        self._expires_at = 0.0
        try:
            self.identity = self._read()  # a new object after each renewal
        except FileNotFoundError as error:
            raise ConfigurationError(
                f"{Path(error.filename).absolute()} is missing. Set SHOP_SECRETS, or for "
                f"development run: python -m shop_chassis.certificate_authority {service}"
            ) from None

    @property
    def valid(self) -> bool:
        return time.time() < self._expires_at

    def refresh(self) -> None:
        file = str(self._files[1])
        try:
            found = self._read()
            if found != self.identity or not self.valid:
                self._expires_at = self._verify()
                if found != self.identity:
                    self.identity = found
                    log.info("loaded a new certificate", file=file)
        except OSError as error:  # includes ssl.SSLError
            warn_rate_limited("the certificate cannot be used", file, error=str(error))
        if self.valid and self._expires_at - time.time() < WARN_WITHIN:
            ends = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(self._expires_at))
            warn_rate_limited(
                "the certificate is near its end", file, every=3600, error=f"ends {ends}"
            )

    def _read(self) -> Identity:
        return Identity(*(file.read_bytes() for file in self._files))

    def _verify(self) -> float:
        """Run a TLS handshake in memory, to check what a peer would. Returns the expiry."""
        authority, certificate, key = self._files
        serving, calling = map(ssl.SSLContext, (ssl.PROTOCOL_TLS_SERVER, ssl.PROTOCOL_TLS_CLIENT))
        serving.load_cert_chain(certificate, key)
        calling.load_verify_locations(authority)
        up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
        client = calling.wrap_bio(down, up, server_hostname=self._service)
        server = serving.wrap_bio(up, down, server_side=True)
        for side in client, server, client, server, client:
            with suppress(ssl.SSLWantReadError):
                side.do_handshake()
        return ssl.cert_time_to_seconds(str((client.getpeercert() or {})["notAfter"]))
