"""A liveness probe as in Kubernetes, which neither Compose nor supervisor has."""

import asyncio

from shop_lab.traffic.client import NO_ANSWER, Client
from shop_ops.runtime import Instance, Runtime

PERIOD, TIMEOUT, FAILURES = 0.25, 2, 3


async def probe(runtime: Runtime, instance: Instance, stop: asyncio.Event) -> None:
    """Restart the instance whenever its /live keeps failing."""
    client = Client(instance.probe_url or "", TIMEOUT)
    failures, starting = 0, False
    while not stop.is_set():
        status = (await client.send("GET", "/live")).status
        starting = starting and status == NO_ANSWER  # a new process gets time to open its port
        failures = 0 if status == 200 or starting else failures + 1
        if failures >= FAILURES:
            await asyncio.to_thread(runtime.kill, instance.name)
            await asyncio.to_thread(runtime.start, instance.name)
            failures, starting = 0, True
        await asyncio.sleep(PERIOD)
    client.close()
