"""Turn an entry of docker-compose.yml into a command for this machine.

A container has a name, ports and paths of its own. Here all share 127.0.0.1, so `redis:6379`
becomes the port assigned to it, /secrets a folder of the home, and /app the project.
"""

import json
import os
import re
import shlex
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

from shop_ops import project, topology
from shop_ops.errors import ShopError
from shop_ops.home import Home, write_atomically
from shop_ops.runtime.local.launch import DATA
from shop_ops.runtime.local.programs import program
from shop_ops.runtime.ports import SHOP
from shop_ops.topology import HTTP_PORT, MONOLITH, RPC_PORT, Part

# macOS has C.UTF-8 only from version 15.
LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
SYSTEM_PATH = "/usr/bin:/bin"

_PROGRAMS = {"postgres": "postgres", "redis": "redis-server", "edge": "caddy", "mail": "mailpit"}
_VARIABLE = re.compile(r"\$(?:\$|(\w+)|\{(\w+)(?:(:?-)(.*?))?\})")
_PASSED_ON = re.compile(r"PATH|HOME|TZ|TMPDIR|PYTHONPATH|OTEL_.*")


@dataclass
class Plan:
    arguments: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    data: str = ""
    refuses_root: bool = False

    @staticmethod
    def read(file: Path) -> "Plan | None":
        """None if it is missing or damaged. A plan can always be made again."""
        try:
            return Plan(**json.loads(file.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def write(self, file: Path) -> None:
        if self != Plan.read(file):
            write_atomically(file, json.dumps(asdict(self)).encode())

    def same_as(self, other: "Plan | None") -> bool:
        """Whether a process that was started by the other plan can go on running.

        PATH and the like differ from one terminal to the next. The peers' addresses serve only
        until the registry has been read.
        """
        if other is None or self.arguments != other.arguments or self.data != other.data:
            return False
        mine, theirs = self.environment, other.environment
        changed = {key for key in mine | theirs if mine.get(key) != theirs.get(key)}
        return changed <= {"PATH", "HOME", "TZ", "TMPDIR", "SHOP_PEERS"}


def require_runnable(part: Part) -> None:
    """Any other program comes with its image, which this runtime cannot open."""
    if part.name in _PROGRAMS:
        known = _PROGRAMS[part.name] in part.command or "mailpit" in part.image
    else:
        known = part.is_python
    if part.has_entrypoint or not known:
        raise ShopError(
            f"The local runtime cannot run `{part.name}` of docker-compose.yml, which asks for "
            f"{_asks_for(part)}. It runs commands that begin with `python`, and the shop's own "
            "PostgreSQL, Redis, Caddy and Mailpit. Give the entry a `profiles:` key, and `shop` "
            "leaves it to `docker compose --profile`."
        )


def _asks_for(part: Part) -> str:
    if part.has_entrypoint:
        return "an entrypoint of its own"
    if part.command:
        return f"`{shlex.join(part.command)}`"
    return f"the image {part.image}" if part.image else "a build of its own"


class Planner:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._state = home.state()
        self._ports = self._state.ports

    def plan(self, part: Part, name: str) -> Plan:
        require_runnable(part)
        plan = self._python(part, name) if part.is_python else self._native(part)
        inherited = {k: v for k, v in os.environ.items() if _PASSED_ON.fullmatch(k)}
        stated = part.environment | self._state.environment.get(part.name, {})
        translated = {key: self._translate(value) for key, value in stated.items()}
        plan.environment = {"LANG": LOCALE} | inherited | translated | plan.environment
        return plan

    def _python(self, part: Part, name: str) -> Plan:
        peers = {
            other.name: f"127.0.0.1:{self._ports[f'{other.name}-1:{RPC_PORT}']}"
            for other in topology.modules()
        }
        environment = {
            "SHOP_INSTANCE": name,
            "SHOP_HOST": "127.0.0.1",
            "SHOP_SECRETS": str(self._home.folder("secrets")),
            "SHOP_POLICY_FILE": str(project.ROOT / "deploy/policy/default.yaml"),
            "SHOP_FAULT_INJECTION": "true",
            "SHOP_PEERS": json.dumps(peers),
            "GRPC_VERBOSITY": "ERROR",
            "MALLOC_ARENA_MAX": "2",
            "PYTHONUNBUFFERED": "1",
        }
        if not part.one_shot:
            environment["SHOP_HTTP_PORT"] = str(self._ports[f"{name}:{HTTP_PORT}"])
            environment["SHOP_RPC_PORT"] = str(self._ports[f"{name}:{RPC_PORT}"])
        if part.name == MONOLITH:  # so that it is restarted to take in a new module
            environment["MONOLITH_MODULES"] = ",".join(peers)
        stated = [self._translate(argument) for argument in part.command]
        command = self._state.commands.get(part.name, stated)
        return Plan([sys.executable, "-P", *command[1:]], environment)

    def _native(self, part: Part) -> Plan:
        """What the official image would add to the entry's command."""
        name = _PROGRAMS[part.name]
        command = [self._translate(argument) for argument in part.command]
        command = command if name in command else [name, *command]
        wrapper, stated = command[: command.index(name)], command[command.index(name) + 1 :]
        port, *more = (str(self._ports[f"{part.name}-1:{each}"]) for each in part.ports)
        data = str(self._home.folder(part.name))
        match part.name:
            case "postgres":  # `postgres.unlock` does the work of its wrapper
                options = ["-D", f"{DATA}/data", "-h", "127.0.0.1", "-p", port, "-k", ""]
                return Plan([program(name), *options, *stated], {}, data, refuses_root=True)
            case "redis":
                options = ["--bind", "127.0.0.1", "--port", port, "--dir", DATA, "--save", ""]
                wrapped = ["/usr/bin/env", *wrapper, program(name), *stated, *options]
                return Plan(wrapped, {"PATH": SYSTEM_PATH}, data)
            case "edge":
                where = {"EDGE_HOST": "127.0.0.1", "EDGE_PORT": port, "XDG_DATA_HOME": data}
                route = {"EDGE_ROUTE": json.dumps(f"{data}/route.caddy", ensure_ascii=False)}
                return Plan([program(name), *stated], where | route, data)
            case _:
                options = ["--listen", f"127.0.0.1:{port}", "--smtp", f"127.0.0.1:{more[0]}"]
                return Plan([program(name), *stated, *options, "-d", f"{DATA}/mail.db"], {}, data)

    def _translate(self, text: str) -> str:
        text = _VARIABLE.sub(self._variable, text)
        text = re.sub(r"(?<=//)([\w-]+):(\d+)", self._address, text)
        for inside, here in ("/secrets/", self._home.folder("secrets")), ("/app/", project.ROOT):
            if text.startswith(inside):
                return str(here / text.removeprefix(inside))
        return text

    def _variable(self, match: re.Match[str]) -> str:
        """Compose's $$, $NAME, ${NAME}, ${NAME-default} and ${NAME:-default}."""
        if match[0] == "$$":
            return "$"
        value = {**os.environ, "SHOP_PORT": str(self._ports[SHOP])}.get(match[1] or match[2])
        unset = value is None or (not value and match[3] == ":-")
        return (match[4] if unset else value) or ""

    def _address(self, match: re.Match[str]) -> str:
        port = self._ports.get(f"{match[1]}-1:{match[2]}")
        return f"127.0.0.1:{port}" if port else match[0]
