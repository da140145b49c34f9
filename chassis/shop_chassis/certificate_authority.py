"""A private certificate authority for mutual TLS, and a certificate that names each service.

For development, `python -m shop_chassis.certificate_authority NAME...` writes each service's files
to its secrets folder. Run it again to renew them, or to add a service. Whoever can read `ca.key`
can pose as any service, so in production keep that file away from the services.
"""

from argparse import ArgumentParser
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from shop_chassis.protocol import IDENTITY_FILES
from shop_chassis.settings import Settings

AUTHORITY = "Bazarghar authority"
AUTHORITY_LIFE = timedelta(days=36500)
LIFE, RENEW_WITHIN = timedelta(days=90), timedelta(days=30)
BACKDATED = timedelta(days=1)  # clocks differ


def new_key() -> bytes:
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def authority(key: bytes) -> bytes:
    draft = _draft(AUTHORITY, key, AUTHORITY_LIFE)
    return _sign(draft.add_extension(x509.BasicConstraints(True, 0), critical=True), key)


def issue(service: str, key: bytes, authority_key: bytes, life: timedelta = LIFE) -> bytes:
    both_ends = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    draft = (
        _draft(service, key, life)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(service)]), critical=False)
        .add_extension(x509.ExtendedKeyUsage(both_ends), critical=False)
    )
    return _sign(draft, authority_key)


def due_for_renewal(certificate: bytes) -> bool:
    """Also true of one that is damaged, or that was issued while the clock was ahead."""
    try:
        read = x509.load_pem_x509_certificate(certificate)
    except ValueError:
        return True
    now = datetime.now(UTC)
    return not read.not_valid_before_utc <= now <= read.not_valid_after_utc - RENEW_WITHIN


def write_identities(secrets: Path, services: list[str]) -> None:
    """The authority is made once, so services that are already running trust the new files."""
    if not (secrets / "ca.pem").exists():
        _write(secrets / "ca.key", key := new_key())
        _write(secrets / "ca.pem", authority(key))
    authority_key, trusted = (secrets / "ca.key").read_bytes(), (secrets / "ca.pem").read_bytes()
    for service in services:
        key = new_key()
        contents = trusted, issue(service, key, authority_key), key
        for name, content in zip(IDENTITY_FILES, contents, strict=True):
            _write(secrets / service / name, content)


def _write(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(mode=0o600)
    file.write_bytes(content)


def _draft(subject: str, key: bytes, life: timedelta) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return x509.CertificateBuilder(
        issuer_name=x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, AUTHORITY)]),
        subject_name=x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, subject)]),
        public_key=_load(key).public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - BACKDATED,
        not_valid_after=now + life,
    )


def _sign(draft: x509.CertificateBuilder, key: bytes) -> bytes:
    return draft.sign(_load(key), hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def _load(pem: bytes) -> ec.EllipticCurvePrivateKey:
    key = serialization.load_pem_private_key(pem, password=None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key


if __name__ == "__main__":
    parser = ArgumentParser(description="Write development certificates to SHOP_SECRETS.")
    parser.add_argument("services", nargs="+", metavar="SERVICE")
    services, secrets = parser.parse_args().services, Settings().secrets
    write_identities(secrets, services)
    print(f"Wrote certificates that last {LIFE.days} days to {secrets.absolute()}")
