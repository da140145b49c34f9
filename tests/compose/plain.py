"""A stack that only `docker compose` drives."""

import json
import os
from pathlib import Path

from tests.clients import free_ports, unique

PORTS = {
    "shop": "SHOP_PORT",
    "lab": "SHOP_LAB_PORT",
    "provider": "SHOP_PROVIDER_PORT",
    "mail": "SHOP_MAIL_PORT",
}


class Plain:
    """Under a project name and on ports of its own, to leave alone a developer's real stack."""

    def __init__(self, checkout):
        self._checkout = checkout
        checkout.environment["COMPOSE_PROJECT_NAME"] = unique("plain")
        for variable, port in zip(PORTS.values(), free_ports(len(PORTS)), strict=True):
            checkout.environment[variable] = str(port)

    def compose(self, *arguments):
        return self._checkout.run("docker", "compose", *arguments).stdout

    def up(self, *services):
        """Returns once the shop is seeded."""
        self.compose("up", "--detach", *services)
        seed = self.compose("ps", "--all", "--quiet", "seed").strip()
        exit_code = self._checkout.run("docker", "wait", seed).stdout
        assert exit_code == "0\n", self.compose("logs", "seed")

    def configure_a_dead_proxy(self, folder):
        """In a copy of Docker's configuration, which keeps its plugins and contexts."""
        original = Path(os.environ.get("DOCKER_CONFIG", Path.home() / ".docker"))
        for each in original.glob("*/"):
            (folder / each.name).symlink_to(each)
        file = original / "config.json"
        config = json.loads(file.read_text()) if file.exists() else {}
        proxies = dict.fromkeys(["httpProxy", "httpsProxy", "allProxy"], "http://127.0.0.1:9")
        (folder / "config.json").write_text(json.dumps(config | {"proxies": {"default": proxies}}))
        self._checkout.environment["DOCKER_CONFIG"] = str(folder)

    def url(self, name):
        return f"http://127.0.0.1:{self._checkout.environment[PORTS[name]]}"
