"""When e-mail is encrypted, against a mail server of our own on loopback."""

import asyncio
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from shop_chassis.errors import Unavailable
from shop_notification.smtp import SmtpClient
from tests.notification.doubles import MailServer
from tests.notification.test_mailer import dependency


@pytest.fixture
def certificate(tmp_path):
    """A self-signed one for localhost, with its key."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=mail")
    now, day, pem = datetime.now(UTC), timedelta(days=1), serialization.Encoding.PEM
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "mail.pem").write_bytes(secret + signed.public_bytes(pem))
    return tmp_path / "mail.pem"


@pytest.fixture
def server(certificate):
    server = MailServer()
    server.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    server.tls.load_cert_chain(certificate)
    return server


async def send(server, start):
    tls = server.tls if start.startswith("smtps") else None
    listening = await asyncio.start_server(server.serve, "127.0.0.1", ssl=tls)
    smtp = SmtpClient(
        f"{start}localhost:{listening.sockets[0].getsockname()[1]}", dependency("mail")
    )
    try:
        await smtp.send("rina@example.com", b"To: rina@example.com\r\n\r\nHello\r\n")
    finally:
        smtp.close_idle()
        listening.close()


async def test_starttls_is_used_without_a_password(server):
    await send(server, "smtp://")
    assert (server.recipients, server.in_the_clear) == (["rina@example.com"], ["EHLO", "STARTTLS"])


async def test_a_starttls_that_fails_is_no_reason_to_send_in_the_clear(server):
    server.answers = {"STARTTLS": "454 not now"}
    with pytest.raises(Unavailable, match="454"):
        await send(server, "smtp://")
    assert server.received == []


async def test_a_password_is_never_sent_in_the_clear(server):
    server.tls = None
    with pytest.raises(Unavailable, match="STARTTLS"):
        await send(server, "smtp://shop:secret@")
    assert "AUTH" not in server.in_the_clear


@pytest.mark.parametrize("start", ["smtp://shop:secret@", "smtps://"])
async def test_where_tls_is_required_the_certificate_is_checked(
    server, certificate, monkeypatch, start
):
    with pytest.raises(Unavailable, match="certificate verify failed"):
        await send(server, start)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    await send(server, start)
    assert server.recipients == ["rina@example.com"]
    assert set(server.in_the_clear) <= {"EHLO", "STARTTLS"}
