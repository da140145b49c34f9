"""Check that a stack in containers renews a certificate by itself."""

from tests.clients import eventually

AGE = """
from datetime import timedelta
from pathlib import Path
from shop_chassis import certificate_authority
key, authority = (Path(f"/secrets/keys/{name}.key").read_bytes() for name in ("order", "ca"))
old = certificate_authority.issue("order", key, authority, timedelta(days=1))
Path("/secrets/keys/order.pem").write_bytes(old)
"""


def check_renewal(compose):
    """`compose` runs `docker compose` with some arguments, and returns its output."""
    compose("exec", "-T", "renewer", "python", "-c", AGE)
    eventually(lambda: "loaded a new certificate" in compose("logs", "order"), 40)
    assert "Renewed the certificate of order" in compose("logs", "renewer")
