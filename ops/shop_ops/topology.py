"""The shop's parts, as docker-compose.yml lists them. Both runtimes and the set-up jobs read it."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import yaml

from shop_chassis.documents import load_yaml
from shop_ops import project
from shop_ops.errors import ShopError

HTTP_PORT, RPC_PORT = 8000, 50051  # of every Python service, inside its container
MONOLITH = "monolith"  # the name of a part, and of the profile that it is in
PROFILES = "COMPOSE_PROFILES"
PYTHONS = ("python", "python3")
TAKE_NO_FAULTS = ("edge", "mail", "lab")  # these can only be killed or frozen
_PORTS = {"postgres": [5432], "redis": [6379], "edge": [8080], "mail": [8025, 1025]}


@dataclass(frozen=True)
class Part:
    name: str
    image: str
    command: list[str]
    environment: dict[str, str]
    replicas: int
    depends_on: list[str]
    secrets: list[str]
    secrets_owner: int
    one_shot: bool
    has_entrypoint: bool  # of its own, in place of its image's

    @property
    def is_python(self) -> bool:
        return bool(self.command) and self.command[0] in PYTHONS

    @property
    def ports(self) -> list[int]:
        """Inside its container. At the first, `shop` uses it or asks whether it is ready."""
        return [] if self.one_shot else _PORTS.get(self.name, [HTTP_PORT, RPC_PORT])

    @property
    def has_schema(self) -> bool:
        return "database_password" in self.secrets

    @property
    def scalable(self) -> bool:
        """Callers find it through the registry or the edge, not at one fixed address."""
        return "certificate" in self.secrets


@cache
def parts() -> dict[str, Part]:
    file = project.ROOT / "docker-compose.yml"
    active = {MONOLITH} & {*os.getenv(PROFILES, "").split(",")}
    try:
        entries: dict[str, dict[str, Any]] = load_yaml(file.read_bytes())["services"]
    except yaml.YAMLError as error:
        raise ShopError(f"{file} cannot be read: {error}") from None
    found = {
        name: _part(name, entry)
        for name, entry in entries.items()
        if "profiles" not in entry or name in active
    }
    if monolith := found.get(MONOLITH):
        inside = (part for part in found.values() if part.scalable and part is not monolith)
        held = [n for p in inside for secret in p.secrets for n in held_by_monolith(p.name, secret)]
        found[MONOLITH] = replace(monolith, secrets=[*monolith.secrets, *held])
    return found


def _part(name: str, entry: dict[str, Any]) -> Part:
    """Compose allows most keys a short form and a long one."""
    command, environment = entry.get("command") or [], entry.get("environment") or {}
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise ShopError(f"The command of `{name}` in docker-compose.yml: {error}.") from None
    if isinstance(environment, list):
        settings = (each.partition("=") for each in environment)
        environment = {key: value if equals else None for key, equals, value in settings}
    owner = str(entry.get("x-secrets-owner", entry.get("user", 0))).partition(":")[0]
    return Part(
        name,
        image=entry.get("image", ""),
        command=[_text(word) for word in words],
        # A key without a value takes the shell's.
        environment={k: f"${{{k}:-}}" if v is None else _text(v) for k, v in environment.items()},
        replicas=entry.get("deploy", {}).get("replicas", 1),
        depends_on=list(entry.get("depends_on", ())),
        secrets=entry.get("x-secrets", []),
        secrets_owner=int(owner) if owner.isdigit() else 0,
        one_shot=entry.get("restart") in (None, "no", False),
        has_entrypoint="entrypoint" in entry,
    )


def module_of(command: Sequence[str]) -> str | None:
    """What `python -m` runs, whatever options come before that."""
    if command and command[0] in PYTHONS and "-m" in command[:-1]:
        return command[command.index("-m") + 1]
    return None


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def enable_monolith() -> None:
    """Make it a part, for this process and for the Compose commands that it runs."""
    if MONOLITH not in parts():
        os.environ[PROFILES] = f"{os.getenv(PROFILES, '')},{MONOLITH}".lstrip(",")
        parts.cache_clear()


def held_by_monolith(module: str, secret: str) -> list[str]:
    """The files that a module's secret becomes in the monolith's one folder."""
    if secret == "certificate":
        return ["ca.pem", f"{module}.pem", f"{module}.key"]
    return [f"{module}.{secret}" if secret == "database_password" else secret]


def modules() -> list[Part]:
    """The gateway and the services, which the monolith stands in for."""
    return [part for part in parts().values() if part.scalable and part.name != MONOLITH]


def instance_names(scaled: dict[str, int], *names: str) -> list[str]:
    """Of these parts. `scaled` has the numbers of replicas that differ from the file's."""
    if MONOLITH in scaled:  # it takes the gateway's place, behind the edge too
        names = tuple(dict.fromkeys(MONOLITH if name == "gateway" else name for name in names))
    return [
        f"{name}-{number}"
        for name in names
        if not parts()[name].one_shot
        for number in range(1, scaled.get(name, parts()[name].replicas) + 1)
    ]


def with_dependencies(names: list[str]) -> set[str]:
    return set(names).union(*(with_dependencies(parts()[name].depends_on) for name in names))
