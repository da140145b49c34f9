"""Start-up and graceful shutdown: a wired service stops without failing a request.

On SIGTERM the order matters: turn unready, keep serving until callers have noticed, finish the
requests and jobs in flight, and only then close connections. Each step is bounded, and together
they fit in the ten seconds that Docker allows.
"""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import NoReturn

import uvloop

from shop_chassis.control import HEARTBEAT
from shop_chassis.errors import Unavailable
from shop_chassis.http_server import HttpServer
from shop_chassis.loops import RETRY_AFTER
from shop_chassis.migrations import create_schema, migrate
from shop_chassis.service import Hook, Service
from shop_chassis.settings import ConfigurationError, Settings
from shop_chassis.tasks import spawn
from shop_chassis.telemetry import logs, tracing
from shop_chassis.telemetry.logs import Outage, log

NOTICE = 2.5 * HEARTBEAT  # seconds for every caller to read the registry again
FINISH_REQUESTS = 3
FINISH_JOBS = 3


def run(name: str, wire: Callable[[Service], None], chassis: type[Service] = Service) -> NoReturn:
    """Run the service `name` until SIGTERM or SIGINT."""
    settings = Settings()
    logs.configure(settings.instance)
    traces = tracing.configure(name, settings.instance)

    async def main() -> bool:
        try:
            service = chassis(name, settings)
            wire(service)
            for number in signal.SIGTERM, signal.SIGINT:
                asyncio.get_running_loop().add_signal_handler(number, service.health.stopping.set)
            async with running(service):
                # What start-up allocated is never freed, so the collector need not scan it.
                gc.freeze()
                gc.set_threshold(20_000, 20, 20)
                await service.health.stopping.wait()
        except ConfigurationError as error:
            log.error("could not run", error=str(error))
            return False
        except Exception:
            log.exception("could not run")
            return False
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.to_thread(traces.force_flush), 0.5)
        return service.health.live

    clean = uvloop.new_event_loop().run_until_complete(main())
    sys.stdout.flush()
    os._exit(0 if clean else 1)  # without waiting for a thread that is stuck on a frozen peer


@asynccontextmanager
async def running(service: Service) -> AsyncIterator[None]:
    settings, health = service.settings, service.health
    http = HttpServer(service.probes, settings.host, settings.http_port, FINISH_REQUESTS)
    serving = _supervise(service, "http", http.serve)
    # Learn the policy and the registry before the first request, if Redis is there to ask.
    with suppress(Unavailable):
        await service.control.run_once()
    heartbeat = _supervise(service, "control", service.heartbeat.run)

    if service.db:
        await service.db.open()
        await _wait_out_outage(service, partial(create_schema, service.db, service.name))
        await _wait_out_outage(service, partial(migrate, service.db, service.migrations))
    for hook in service.on_start + service.self_tests:
        await _wait_out_outage(service, hook)
    if service.rpc:
        await service.rpc.start(f"{settings.host}:{settings.rpc_port}", service.certificate)
    loops = [_supervise(service, loop.name, loop.run) for loop in service.loops]
    service.refresh_certificates()
    health.started = True
    service.heartbeat.wake()
    log.info("started", service=service.name)

    yield

    health.stopping.set()
    service.heartbeat.wake()
    await asyncio.sleep(NOTICE)
    http.should_exit = True
    if service.rpc:
        await service.rpc.stop(FINISH_REQUESTS)
    await asyncio.wait([serving])
    for loop in service.loops:
        loop.stop()
    with suppress(TimeoutError, Unavailable):
        async with asyncio.timeout(FINISH_JOBS):
            await asyncio.gather(*loops, return_exceptions=True)
            for hook in service.on_stop:
                await hook()
    heartbeat.cancel()
    for instances in service.peers.values():
        await instances.close()
    if service.db:
        service.db.close()
    log.info("stopped", service=service.name)


def _supervise(service: Service, name: str, work: Hook) -> asyncio.Task[None]:
    """Run a task that the process cannot do without. If it raises, the process stops."""

    async def watch() -> None:
        try:
            await work()
        except (Exception, SystemExit):
            log.exception("a vital loop died", loop=name)
            service.health.live = False
            service.health.stopping.set()

    return spawn(watch())


async def _wait_out_outage(service: Service, step: Hook) -> None:
    """Repeat a step of start-up through an outage, live but unready, rather than crash."""
    outage = Outage("start-up")
    while True:
        try:
            return await step()
        except Unavailable as error:
            if service.health.stopping.is_set():
                raise
            outage.began(error)
            await asyncio.sleep(RETRY_AFTER)
