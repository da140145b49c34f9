"""Serve the live view."""

import uvloop
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from shop_chassis.http_server import HttpServer, Probes
from shop_chassis.settings import Settings
from shop_chassis.telemetry import logs


async def discard_traces(request: Request) -> Response:
    await request.body()
    return Response(media_type="application/x-protobuf")


async def main() -> None:
    settings = Settings()
    logs.configure(settings.instance)
    probes = Probes(lambda: True, lambda: True)
    probes.app = Starlette(routes=[Route("/v1/traces", discard_traces, methods=["POST"])])
    await HttpServer(probes, settings.host, settings.http_port, 1).serve()


if __name__ == "__main__":
    uvloop.run(main())
