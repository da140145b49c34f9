import os
from pathlib import Path

from starlette.types import Receive, Scope, Send

from shop_chassis.admission import Admission, Lane
from shop_chassis.errors import Unavailable
from shop_chassis.http_server import respond
from shop_chassis.lifecycle import run
from shop_chassis.policy import seconds
from shop_chassis.service import Service
from shop_simulators.provider.api import application
from shop_simulators.provider.ledger import Ledger


def wire(service: Service) -> None:
    ledger = Ledger(service.database(Path(__file__).parent / "migrations"))
    latency = seconds(os.environ.get("SHOP_PROVIDER_LATENCY", "20ms"))
    service.probes.app = Admission(
        application(ledger, service.secret("provider_token"), latency),
        service.name,
        service.control,
        caller="payment",
        lane_of=lambda scope: Lane.CRITICAL if scope["method"] == "POST" else Lane.STREAM,
        refuse=_unavailable,
        starts_traces=False,
    )


async def _unavailable(_scope: Scope, _receive: Receive, send: Send, _error: Unavailable) -> None:
    await respond(send, 503, b'{"error": "No answer. Ask again."}', "application/json")


if __name__ == "__main__":
    run("provider", wire)
