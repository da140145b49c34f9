"""Write the Kustomize overlay that gives deploy/kubernetes its image, addresses and secrets.

The secrets are those of the other runtimes, and each pod mounts only its own. Kustomize names a
secret after its content, so a renewed certificate rolls the pods that hold it.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import yaml

from shop_ops import project, topology
from shop_ops.bootstrap import keys
from shop_ops.errors import ShopError
from shop_ops.home import write_atomically

BASE = project.ROOT / "deploy/kubernetes"
HEADING = "# Written by `shop kubernetes`, which will write it again. Put changes in an overlay.\n"


@dataclass(frozen=True)
class Site:
    image: str
    url: str
    postgres: str  # a superuser's, which only the `init` job gets
    redis: str
    smtp: str


def write_overlay(folder: Path, site: Site) -> None:
    """Secrets that exist are kept, except a certificate near its end."""
    files, index = _settings(site), folder / "kustomization.yaml"
    try:
        written_before = index.exists() and index.read_text().startswith(HEADING)
        if folder.exists() and any(folder.iterdir()) and not written_before:
            raise ShopError(f"{folder} holds other files. Choose a new or an empty folder.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        overlay = yaml.safe_dump(_overlay(folder, site), sort_keys=False)
        write_atomically(index, (HEADING + overlay).encode())
        write_atomically(folder / ".gitignore", b"secrets/\n")
        keys.write_all(folder / "secrets", hand_over=False)
        for name, values in files.items():
            lines = "".join(f"{key}={value}\n" for key, value in values.items())
            write_atomically(folder / f"secrets/{name}.env", lines.encode())
    except OSError as error:
        raise ShopError(f"Cannot write to {folder}: {error.strerror}.") from None


def _settings(site: Site) -> dict[str, dict[str, str]]:
    postgres = _parse("--postgres", site.postgres, "postgresql", "postgres")
    if not (postgres.password and postgres.path.strip("/")):
        raise ShopError("Write --postgres as postgresql://USER:PASSWORD@HOST/DATABASE.")
    if not _parse("--redis", site.redis, "redis", "rediss").password:
        raise ShopError("Write --redis as redis://:PASSWORD@HOST. It holds sessions and policy.")
    _parse("--smtp", site.smtp, "smtp", "smtps")
    # Given no user, each service signs in as its own role.
    for_services = postgres._replace(netloc=postgres.netloc.rpartition("@")[2]).geturl()
    return {
        "postgres-admin": {"SHOP_DATABASE_URL": site.postgres},
        "stores": {"SHOP_DATABASE_URL": for_services, "SHOP_REDIS_URL": site.redis},
        "smtp": {"SHOP_SMTP_URL": site.smtp},
    }


def _overlay(folder: Path, site: Site) -> dict[str, Any]:
    host = _parse("--url", site.url, "http", "https").hostname
    parts = topology.parts().values()
    passwords = [f"{part.name}.database_password" for part in parts if part.has_schema]
    secrets: list[dict[str, Any]] = [
        {"name": name, "envs": [f"secrets/{name}.env"]} for name in _settings(site)
    ]
    held = {"init": [f"{keys.ORIGINALS}/{name}" for name in [*passwords, "audit_password"]]}
    for part in parts:
        if part.name == "seed" or (BASE / "services" / part.name).exists():
            held[part.name] = [f"{part.name}/{name}" for name in keys.file_names(part)]
    secrets += [{"name": n, "files": [f"secrets/{f}" for f in files]} for n, files in held.items()]
    set_host = [{"op": "add", "path": "/spec/rules/0/host", "value": host}]
    public_url = f"SHOP_PUBLIC_URL={site.url.rstrip('/')}"
    return {
        "resources": [os.path.relpath(BASE.resolve(), folder.resolve())],
        "namespace": "bazarghar",
        "images": [{"name": "bazarghar", **_image(site.image)}],
        "patches": [{"target": {"kind": "Ingress"}, "patch": yaml.safe_dump(set_host)}],
        "configMapGenerator": [{"name": "settings", "behavior": "merge", "literals": [public_url]}],
        "secretGenerator": secrets,
    }


def _image(reference: str) -> dict[str, str]:
    found = re.fullmatch(r"([\w./:-]+?)(?::([\w.-]+))?(?:@(sha256:\w+))?", reference)
    if not (found and (found[2] or found[3])):
        raise ShopError("Give --image a tag or a digest, as in registry.example/bazarghar:1.")
    fields = zip(("newName", "newTag", "digest"), found.groups(), strict=True)
    return {field: value for field, value in fields if value}


def _parse(option: str, url: str, *schemes: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.scheme in schemes and parts.hostname and parts.port != 0 and url.split() == [url]:
            return parts
    except ValueError:
        pass
    raise ShopError(f"{option} needs a URL that begins with {schemes[0]}:// and names a host.")
