"""Wire the whole shop in this process without starting it, to ask what it serves and calls.

Run as a module, it writes gateway/openapi.json.
"""

import asyncio
import json
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import httpx

from shop_chassis.settings import Settings
from shop_lab.naive.borrowed_keys import Borrower
from shop_ops import project, topology
from shop_ops.bootstrap import keys
from shop_ops.monolith.__main__ import wire

OPENAPI = project.ROOT / "gateway/openapi.json"


@contextmanager
def host():
    """A monolith with no modules yet. Use it inside an event loop."""
    environment = {k: v for part in topology.modules() for k, v in part.environment.items()}
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, environment):
        keys.write_all(Path(folder), hand_over=False)
        policy = project.ROOT / "deploy/policy/default.yaml"
        stores = {"redis_url": "redis://127.0.0.1", "database_url": "postgresql://127.0.0.1"}
        settings = Settings(host="", secrets=folder, policy_file=policy, **stores)
        yield Borrower(topology.MONOLITH, settings)


def wired():
    with host() as monolith:
        wire(monolith)
    return monolith


async def openapi():
    async with httpx.AsyncClient(transport=httpx.ASGITransport(wired().probes)) as gateway:
        answer = await gateway.get("http://gateway/openapi.json")
    return answer.raise_for_status().json()


if __name__ == "__main__":
    text = json.dumps(asyncio.run(openapi()), indent=1, ensure_ascii=False)
    OPENAPI.write_text(text + "\n", encoding="utf-8")
