"""Turn an entry of docker-compose.yml into a command for this machine.

A container has a name, ports and paths of its own. Here all share 127.0.0.1, so `redis:6379`
becomes the port assigned to it, /secrets a folder of the home, and /app the project.
"""

import json
import os
import re
import sys
from dataclasses import dataclass, field

from shop_lab import project, topology
from shop_lab.home import Home
from shop_lab.runtime.local.launch import DATA
from shop_lab.runtime.local.programs import program
from shop_lab.runtime.ports import SHOP
from shop_lab.topology import HTTP_PORT, RPC_PORT, Part

_PORTS = {"postgres": [5432], "redis": [6379], "edge": [8080], "mail": [8025, 1025]}
_PASSED_ON = re.compile(r"PATH|HOME|TZ|TMPDIR|PYTHONPATH|OTEL_.*")


@dataclass
class Plan:
    arguments: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    data: str = ""
    refuses_root: bool = False

    def same_as(self, other: "Plan") -> bool:
        """PATH and the like differ from one terminal to the next, and call for no restart."""
        mine, theirs = self.environment, other.environment
        changed = {key for key in mine | theirs if mine.get(key) != theirs.get(key)}
        return self.arguments == other.arguments and changed <= {"PATH", "HOME", "TZ", "TMPDIR"}


def ports_of(part: Part) -> list[int]:
    return [] if part.one_shot else _PORTS.get(part.name, [HTTP_PORT, RPC_PORT])


class Planner:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._state = home.state()
        self._ports = self._state.ports

    def plan(self, part: Part, name: str) -> Plan:
        plan = self._python(part, name) if part.is_python else self._native(part)
        inherited = {k: v for k, v in os.environ.items() if _PASSED_ON.fullmatch(k)}
        stated = part.environment | self._state.environment.get(part.name, {})
        translated = {key: self._translate(value) for key, value in stated.items()}
        plan.environment = {"LANG": "C.UTF-8"} | inherited | translated | plan.environment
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
            "SHOP_PEERS": json.dumps(peers),
            "GRPC_VERBOSITY": "ERROR",
            "MALLOC_ARENA_MAX": "2",
            "PYTHONUNBUFFERED": "1",
        }
        if not part.one_shot:
            environment["SHOP_HTTP_PORT"] = str(self._ports[f"{name}:{HTTP_PORT}"])
            environment["SHOP_RPC_PORT"] = str(self._ports[f"{name}:{RPC_PORT}"])
        command = self._state.commands.get(part.name, part.command)
        return Plan([sys.executable, "-P", *command[1:]], environment)

    def _native(self, part: Part) -> Plan:
        """What the official image would add to the entry's command."""
        stated = [self._translate(argument) for argument in part.command[1:]]
        port, *more = (str(self._ports[f"{part.name}-1:{each}"]) for each in ports_of(part))
        data = str(self._home.folder(part.name))
        match part.name:
            case "postgres":
                options = ["-D", f"{DATA}/data", "-h", "127.0.0.1", "-p", port, "-k", ""]
                return Plan([program("postgres"), *options, *stated], {}, data, refuses_root=True)
            case "redis":
                options = ["--bind", "127.0.0.1", "--port", port, "--dir", DATA, "--save", ""]
                return Plan([program("redis-server"), *stated, *options], {}, data)
            case "edge":
                where = {"EDGE_HOST": "127.0.0.1", "EDGE_PORT": port, "XDG_DATA_HOME": data}
                route = {"EDGE_ROUTE": json.dumps(f"{data}/route.caddy", ensure_ascii=False)}
                return Plan([program("caddy"), *stated], where | route, data)
            case _:
                options = ["--listen", f"127.0.0.1:{port}", "--smtp", f"127.0.0.1:{more[0]}"]
                return Plan([program("mailpit"), *options, "-d", f"{DATA}/mail.db"], {}, data)

    def _translate(self, text: str) -> str:
        variables = {**os.environ, "SHOP_PORT": str(self._ports[SHOP])}
        text = re.sub(r"\$\{(\w+):-(.*?)\}", lambda m: variables.get(m[1]) or m[2], text)
        text = re.sub(r"(?<=//)(\w+):(\d+)", self._address, text)
        for inside, here in ("/secrets/", self._home.folder("secrets")), ("/app/", project.ROOT):
            if text.startswith(inside):
                return str(here / text.removeprefix(inside))
        return text

    def _address(self, match: re.Match[str]) -> str:
        port = self._ports.get(f"{match[1]}-1:{match[2]}")
        return f"127.0.0.1:{port}" if port else match[0]
