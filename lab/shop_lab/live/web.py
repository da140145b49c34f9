"""The HTTP routes: the page and its data, OTLP exports from services, and the agent's jobs."""

import secrets
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import UUID

import orjson
from google.protobuf.message import DecodeError
from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from shop_lab.live.audit_scheduler import AuditScheduler
from shop_lab.live.buttons import Buttons
from shop_lab.live.fleet import Fleet
from shop_lab.live.guard import EXPORTS, TARGETS
from shop_lab.live.jobs import Jobs
from shop_lab.live.monitor import Monitor
from shop_lab.live.traces import TraceStore
from shop_ops.errors import ShopError

EXPORT_BYTES, JSON_BYTES = 2_000_000, 32_000
LISTED, EACH_KIND = 40, 20  # traces


class Press(BaseModel):
    action: str = Field(max_length=40)
    value: str = Field("", max_length=64)


class Replay(BaseModel):
    consumer: str | None = None
    id: UUID | None = None


class Discard(BaseModel):
    """One dead letter at a time, since it cannot be undone."""

    consumer: str
    id: UUID


class Done(BaseModel):
    id: str
    ok: bool
    output: str


class Since(BaseModel):
    after: float = 0


@dataclass
class Web:
    monitor: Monitor
    fleet: Fleet
    traces: TraceStore
    jobs: Jobs
    buttons: Buttons
    audits: AuditScheduler
    agent_token: str
    shop_url: str

    def application(self) -> Starlette:
        routes = [
            Route("/api/state", self._state),
            Route("/api/traces", self._search),
            Route("/api/traces/{id}", self._trace),
            Route("/api/samples", self._samples),
            Route(TARGETS, self._targets),
            Route("/api/actions", self._press, methods=["POST"]),
            Route("/api/audit", self._audit, methods=["POST"]),
            Route("/api/replay", self._replay, methods=["POST"]),
            Route("/api/discard", self._discard, methods=["POST"]),
            Route("/agent/next", self._next_job, methods=["POST"]),
            Route("/agent/done", self._job_done, methods=["POST"]),
            Route(EXPORTS, self._export, methods=["POST"], max_body_size=EXPORT_BYTES),
            Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
        ]
        kinds = HTTPException, ShopError, ValidationError, ClientDisconnect
        handlers = dict.fromkeys(kinds, _error_response)
        return Starlette(routes=routes, exception_handlers=handlers, max_body_size=JSON_BYTES)

    async def _state(self, request: Request) -> Response:
        since = Since.model_validate(dict(request.query_params))
        snapshot = await self.monitor.snapshot(since.after)
        agent = {"agent": self.jobs.agent_connected, "jobs": self.jobs.recent()}
        return _json({**snapshot, **agent, "shop_url": self.shop_url})

    async def _search(self, request: Request) -> Response:
        asked = request.query_params
        found = self.traces.search(asked.get("q", ""), asked.get("only", ""), LISTED)
        return _json([trace.summary() for trace in found])

    async def _trace(self, request: Request) -> Response:
        if (trace := self.traces.get(request.path_params["id"])) is None:
            raise HTTPException(404, "That trace is not among the recent ones.")
        return _json(trace.with_spans())

    async def _samples(self, request: Request) -> Response:
        """The kinds of request seen, or the newest traces of one kind."""
        kinds = self.traces.by_kind(EACH_KIND)
        if (kind := request.query_params.get("kind")) is None:
            return _json(sorted(kinds))
        return _json([trace.with_spans() for trace in kinds.get(kind, ())])

    async def _targets(self, _request: Request) -> Response:
        """Prometheus's HTTP service discovery."""
        targets = [
            {
                "targets": [member.entry.probe_url.removeprefix("http://")],
                "labels": {"job": member.entry.service, "instance": name},
            }
            for name, member in self.fleet.members.items()
        ]
        return _json(targets)

    async def _press(self, request: Request) -> Response:
        press = Press.model_validate_json(await request.body())
        return _json(await self.buttons.press(press.action, press.value))

    async def _audit(self, _request: Request) -> Response:
        self.audits.refresh()
        return _json({})

    async def _replay(self, request: Request) -> Response:
        asked = Replay.model_validate_json(await request.body())
        return _json(await self.buttons.resolve("replay", asked.consumer, asked.id))

    async def _discard(self, request: Request) -> Response:
        asked = Discard.model_validate_json(await request.body())
        answer = await self.buttons.resolve("discard", asked.consumer, asked.id)
        self.audits.refresh()
        return _json(answer)

    async def _next_job(self, request: Request) -> Response:
        self._require_agent(request)
        await request.body()  # after this, `receive` can only report a disconnect
        return _json(await self.jobs.take(disconnected=request.receive()) or {})

    async def _job_done(self, request: Request) -> Response:
        self._require_agent(request)
        done = Done.model_validate_json(await request.body())
        self.jobs.finish(done.id, done.ok, done.output)
        return _json({})

    async def _export(self, request: Request) -> Response:
        if request.headers.get("content-type") != "application/x-protobuf":
            raise HTTPException(415, "The lab takes OTLP as application/x-protobuf.")
        body = await request.body()
        try:
            if request.headers.get("content-encoding") in ("gzip", "deflate"):
                unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
                body = unpacker.decompress(body, EXPORT_BYTES)
                if unpacker.unconsumed_tail:
                    raise HTTPException(413, f"The limit is {EXPORT_BYTES:,} bytes, unpacked.")
            self.traces.receive(body)
        except (DecodeError, zlib.error):
            raise HTTPException(400, "That is not an ExportTraceServiceRequest.") from None
        return Response(media_type="application/x-protobuf")

    def _require_agent(self, request: Request) -> None:
        given = request.headers.get("authorization", "").encode()
        if not secrets.compare_digest(given, f"Bearer {self.agent_token}".encode()):
            raise HTTPException(401, "The agent's token is missing or wrong.")


async def _error_response(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"detail": error.detail}, error.status_code)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return _json({"detail": ": ".join([*map(str, first["loc"]), first["msg"]])}, 422)
    return _json({"detail": str(error)}, 422)


def _json(content: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(content), status, media_type="application/json")
