"""Try a release before it gets any traffic: start it beside the running one, and verify every
consumer's contract against it."""

import asyncio
import os
import socket
import subprocess
from contextlib import suppress

from shop_ops import topology
from shop_ops.contracts.check import check
from shop_ops.contracts.files import contract_of
from shop_ops.runtime.ports import free_port
from shop_ops.stack import Stack


async def broken_by(stack: Stack, provider: str, command: list[str]) -> list[str]:
    """Call it with the provider's own environment, which the candidate inherits."""
    name, http_port, rpc_port = f"{provider}-candidate", str(free_port()), str(free_port())
    where = {"SHOP_INSTANCE": name, "SHOP_HTTP_PORT": http_port, "SHOP_RPC_PORT": rpc_port}
    stack.control.switches.set_drained([name], True)  # it never turns ready, so no caller picks it
    candidate = await asyncio.create_subprocess_exec(
        *command, env=os.environ | where, stdin=subprocess.DEVNULL
    )
    try:
        while not _listens(rpc_port):
            if candidate.returncode is not None:
                return [f"The release of {provider} does not start."]
            await asyncio.sleep(0.05)
        only = provider, f"127.0.0.1:{rpc_port}"
        callers = (part.name for part in topology.modules() if contract_of(part.name).calls)
        checks = (check(stack, caller, only=only) for caller in callers)
        return [each for found in await asyncio.gather(*checks) for each in found]
    finally:
        with suppress(ProcessLookupError):
            candidate.kill()
        await candidate.wait()
        stack.control.switches.set_drained([name], False)


def _listens(port: str) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", int(port))) == 0
