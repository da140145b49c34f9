"""All the wiring. The live view starts and runs whether or not any other part is up."""

import asyncio
import gc
import os
import signal
from urllib.parse import quote

import uvloop

from shop_chassis.http_server import HttpServer, Probes
from shop_chassis.redis_client import open_redis
from shop_chassis.settings import Settings
from shop_chassis.telemetry import logs
from shop_lab.live.audit_scheduler import AuditScheduler
from shop_lab.live.buttons import Buttons
from shop_lab.live.fleet import Fleet
from shop_lab.live.guard import CrossSiteGuard
from shop_lab.live.jobs import Jobs
from shop_lab.live.monitor import Monitor
from shop_lab.live.probe import Probe, ProbeClient
from shop_lab.live.stores import ControlPlaneReader, DeadLetterReader
from shop_lab.live.traces import TraceStore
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
    control = ControlPlaneReader(settings.redis_url, redis, fleet.follow)
    others = {
        "edge": _http_probe(settings.edge_url, "/metrics"),  # Caddy answers this without a gateway
        "mail": _http_probe(settings.mail_url, "/readyz"),
    }

    async def run_audit() -> Report:
        return await audit(database_url, AUDIT_WAIT, policies.longest_expiry(control.policy))

    audits = AuditScheduler(run_audit)
    monitor = Monitor(fleet, control, DeadLetterReader(database_url), others, audits)
    switches = Switches(settings.redis_url, redis_password)
    in_container = settings.host == "0.0.0.0"
    buttons = Buttons(jobs, switches, redis, database_url, monitor.instances, in_container)
    token = settings.secret("agent_token")
    return Web(monitor, fleet, TraceStore(), jobs, buttons, audits, token, settings.public_url)


def _http_probe(url: str, path: str) -> Probe:
    client = ProbeClient(url)

    async def check() -> bool:
        return (await client.get(path)).status < 500

    return Probe(check)


async def main() -> None:
    settings = LabSettings()
    logs.configure(settings.instance)
    web = wire(settings)
    probes = Probes(lambda: True, lambda: True)
    probes.app = web.application()
    guarded = CrossSiteGuard(probes, settings.lab_hosts.lower().replace(",", " ").split())
    for number in signal.SIGTERM, signal.SIGINT:
        asyncio.get_running_loop().add_signal_handler(number, os._exit, 0)  # it has nothing to save
    gc.freeze()
    await asyncio.gather(
        HttpServer(guarded, settings.host, settings.http_port, 0).serve(), web.monitor.run()
    )


if __name__ == "__main__":
    uvloop.run(main())
