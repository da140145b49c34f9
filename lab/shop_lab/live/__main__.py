"""All the wiring. The lab needs nothing else to be up, at its start or later."""

import asyncio
import gc
import os
import signal
from functools import partial
from urllib.parse import quote

import uvloop

from shop_chassis.http_server import HttpServer, Probes
from shop_chassis.redis_client import open_redis
from shop_chassis.settings import Settings
from shop_chassis.telemetry import logs
from shop_lab.live.buttons import Buttons
from shop_lab.live.fleet import Fleet
from shop_lab.live.guard import Guard
from shop_lab.live.jobs import Jobs
from shop_lab.live.letters import resolve
from shop_lab.live.probe import Line, Probe
from shop_lab.live.stores import ControlPlane, Tables
from shop_lab.live.traces import TraceStore
from shop_lab.live.verdict import Verdict
from shop_lab.live.watch import Watch
from shop_lab.live.web import Web
from shop_ops import policies
from shop_ops.audit import Report, audit
from shop_ops.switches import Switches

AUDIT_WAIT = 5  # seconds for work in flight


class LabSettings(Settings):
    public_url: str = "http://localhost:8080"
    edge_url: str = "http://edge:8080"
    mail_url: str = "http://mail:8025"
    lab_hosts: str = ""

    def secret(self, name: str) -> str:
        return (self.secrets / "lab" / name).read_text().strip()


def wire(settings: LabSettings) -> Web:
    redis_password = settings.secret("redis_password")
    redis = open_redis(settings.redis_url, redis_password, timeout=3)
    database_url = settings.database_url
    if "@" not in database_url:
        login = f"//audit:{quote(settings.secret('audit_password'))}@"
        database_url = database_url.replace("//", login, 1)

    fleet, jobs = Fleet(), Jobs()
    control = ControlPlane(settings.redis_url, redis, fleet.follow)
    others = {
        "edge": _answers(settings.edge_url, "/metrics"),  # which Caddy turns away by itself
        "mail": _answers(settings.mail_url, "/readyz"),
    }

    async def run_audit() -> Report:
        return await audit(database_url, AUDIT_WAIT, policies.longest_expiry(control.policy))

    verdict = Verdict(run_audit)
    watch = Watch(fleet, control, Tables(database_url), others, verdict)
    switches = Switches(settings.redis_url, redis_password)
    return Web(
        watch,
        fleet,
        TraceStore(),
        jobs,
        Buttons(jobs, switches, watch.instances, in_container=settings.host == "0.0.0.0"),
        verdict,
        partial(resolve, database_url, redis),
        settings.secret("agent_token"),
        settings.public_url,
    )


def _answers(url: str, path: str) -> Probe:
    line = Line(url)

    async def ask() -> bool:
        status, _ = await line.get(path)
        return status < 500

    return Probe(ask)


async def main() -> None:
    settings = LabSettings()
    logs.configure(settings.instance)
    web = wire(settings)
    probes = Probes(lambda: True, lambda: True)
    probes.app = web.application()
    guarded = Guard(probes, settings.lab_hosts.lower().replace(",", " ").split())
    for number in signal.SIGTERM, signal.SIGINT:
        asyncio.get_running_loop().add_signal_handler(number, os._exit, 0)  # it has nothing to save
    gc.freeze()
    await asyncio.gather(
        HttpServer(guarded, settings.host, settings.http_port, 0).serve(), web.watch.run()
    )


if __name__ == "__main__":
    uvloop.run(main())
