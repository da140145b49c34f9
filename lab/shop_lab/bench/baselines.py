"""Start the baselines. Each yields its URL, and the processes whose CPU counts as its cost."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from shop_ops import project
from shop_ops.errors import ShopError
from shop_ops.runtime import Progress, edge, waiting
from shop_ops.runtime.local import programs
from shop_ops.runtime.ports import free_port

NODE_PACKAGES = ("express@5.1.0", "pg@8.16.3")

Baseline = tuple[str, list[int]]


@contextmanager
def bare_route(folder: Path) -> Iterator[Baseline]:
    """Two processes, as there are two gateways, behind the shop's own Caddyfile."""
    front, *backs = (free_port() for _ in range(3))
    route = folder / "bare.caddy"
    route.write_text(edge.route(5, 5, [f"127.0.0.1:{port}" for port in backs]))
    settings = {
        "EDGE_HOST": "127.0.0.1",
        "EDGE_PORT": str(front),
        "EDGE_ROUTE": json.dumps(str(route), ensure_ascii=False),
        "XDG_DATA_HOME": str(folder),
    }
    config = ["--adapter", "caddyfile", "--config", str(project.ROOT / "deploy/Caddyfile")]
    with ExitStack() as running:
        python = [sys.executable, "-m", "shop_lab.bench.bare_route"]
        pids = [running.enter_context(_server([*python, str(port)], port)) for port in backs]
        caddy = _server([programs.program("caddy"), "run", *config], front, settings)
        yield f"http://127.0.0.1:{front}", [*pids, running.enter_context(caddy)]


@contextmanager
def express(folder: Path, database_url: str, progress: Progress) -> Iterator[Baseline]:
    node = shutil.which("node") or str(programs.install(progress, ("nodejs 22.*",)) / "node")
    path = {"PATH": f"{Path(node).parent}{os.pathsep}{os.environ['PATH']}"}
    install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", str(folder)]
    if subprocess.run([*install, *NODE_PACKAGES], env=os.environ | path).returncode:
        raise ShopError(f"npm could not install {' and '.join(NODE_PACKAGES)} for the baseline.")
    port = free_port()
    settings = {
        "PORT": str(port),
        "DATABASE_URL": database_url,
        "NODE_ENV": "production",
        "NODE_PATH": str(folder / "node_modules"),
    }
    with _server([node, str(Path(__file__).with_name("history.js"))], port, settings) as pid:
        yield f"http://127.0.0.1:{port}", [pid]


@contextmanager
def _server(command: list[str], port: int, settings: dict[str, str] | None = None) -> Iterator[int]:
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, env=os.environ | (settings or {}), stderr=quiet)
    try:
        if not waiting.until(lambda: waiting.answers(f"http://127.0.0.1:{port}/ready"), 30):
            raise ShopError(f"This baseline did not start: {' '.join(command)}")
        yield process.pid
    finally:
        process.kill()
        process.wait()
