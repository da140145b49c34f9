"""Generate the secrets, and give each part only those that docker-compose.yml lists for it.

The originals stay in the folder `keys`. What exists is kept, except a certificate near its end.
"""

import os
import secrets
from codecs import BOM_UTF8
from collections.abc import Callable
from pathlib import Path

from shop_chassis import certificate_authority
from shop_chassis.settings import Settings
from shop_ops import topology
from shop_ops.bootstrap.renewal import renew
from shop_ops.home import write_atomically

ORIGINALS = "keys"


def write_all(root: Path, *, hand_over: bool) -> None:
    """With `hand_over`, each folder goes to the user that its part's container runs as."""
    originals = root / ORIGINALS
    originals.mkdir(mode=0o700, parents=True, exist_ok=True)
    _replace_blanks(originals)
    _trim_passwords(originals)
    renew(originals)
    for part in topology.parts().values():
        if not part.secrets:
            continue
        folder, owner = root / part.name, part.secrets_owner if hand_over else None
        folder.mkdir(mode=0o700, exist_ok=True)
        if owner is not None:
            os.chown(folder, owner, -1)
        for secret in part.secrets:
            for name, content in _files(secret, part.name, originals).items():
                if not (folder / name).exists() or (folder / name).read_bytes() != content:
                    write_atomically(folder / name, content, owner)


def file_names(part: topology.Part) -> list[str]:
    """In the part's folder."""
    several = {"certificate": ["ca.pem", "key.pem", "cert.pem"]}
    return [name for secret in part.secrets for name in several.get(secret, [secret])]


def _replace_blanks(originals: Path) -> None:
    """A power cut can leave a file empty or full of zeros, and that must never become a secret.

    It is restored from a holder's copy. Without one it is deleted, and so generated again.
    """
    for original in sorted(filter(_is_blank, originals.glob("[!.]*"))):
        copies = originals.parent.glob(f"*/{original.name}")
        if copy := next((each for each in copies if not _is_blank(each)), None):
            write_atomically(original, copy.read_bytes())
            continue
        original.unlink(missing_ok=True)
        if original.suffix == ".key":  # a certificate is of no use without its key
            for issued in originals.glob(
                "*.pem" if original.stem == "ca" else f"{original.stem}.pem"
            ):
                issued.unlink()


def _trim_passwords(originals: Path) -> None:
    """An editor or `echo` adds a newline, and perhaps a byte order mark."""
    for file in originals.glob("[!.]*_password"):
        if (trimmed := file.read_bytes().removeprefix(BOM_UTF8).strip()) != file.read_bytes():
            write_atomically(file, trimmed)


def _is_blank(file: Path) -> bool:
    return not file.read_bytes().strip(b"\0 \r\n")


def _files(secret: str, holder: str, originals: Path) -> dict[str, bytes]:
    def kept(name: str, make: Callable[[], bytes] = _password) -> bytes:
        if not (originals / name).exists():
            write_atomically(originals / name, make())
        return (originals / name).read_bytes()

    match secret:
        case "certificate":
            authority_key = kept("ca.key", certificate_authority.new_key)
            key = kept(f"{holder}.key", certificate_authority.new_key)
            return {
                "ca.pem": kept("ca.pem", lambda: certificate_authority.authority(authority_key)),
                "key.pem": key,
                "cert.pem": kept(
                    f"{holder}.pem", lambda: certificate_authority.issue(holder, key, authority_key)
                ),
            }
        case "database_password":
            return {secret: kept(f"{holder}.{secret}")}
        case "redis.conf":
            return {secret: b"requirepass %s\n" % kept("redis_password")}
        case _:
            return {secret: kept(secret)}


def _password() -> bytes:
    return secrets.token_hex(16).encode()


if __name__ == "__main__":
    settings = Settings()
    write_all(settings.secrets, hand_over=settings.host == "0.0.0.0")  # as in a container
