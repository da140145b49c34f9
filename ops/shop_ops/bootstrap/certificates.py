"""A private certificate authority, and a certificate that names each service."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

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
