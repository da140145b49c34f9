"""One JSON object a line on standard output, with the trace id where there is one."""

import logging
import sys
from time import monotonic

import orjson
import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from shop_chassis.telemetry import metrics, tracing

MAX_CAUSES = 100  # at once; a cause may quote the input, which must not flood the log

log: structlog.stdlib.BoundLogger = structlog.get_logger()

_quiet_until: dict[tuple[str, str, str], float] = {}


def configure(instance: str) -> None:
    def add_origin(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
        event["instance"] = instance
        return {**event, **tracing.ids()}

    enrich: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        add_origin,
        _count_exception,
        structlog.processors.format_exc_info,
    ]
    render = structlog.processors.JSONRenderer(lambda e, **kw: orjson.dumps(e, **kw).decode())
    structlog.configure([*enrich, render], logger_factory=structlog.WriteLoggerFactory())

    libraries = logging.StreamHandler(sys.stdout)
    libraries.setFormatter(structlog.stdlib.ProcessorFormatter(render, foreign_pre_chain=enrich))
    logging.basicConfig(level=logging.WARNING, handlers=[libraries])
    # Traces are best effort, and the exporter would report every failed attempt.
    logging.getLogger("opentelemetry.exporter").setLevel(logging.CRITICAL)


def _count_exception(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    if (error := sys.exception()) and event.get("exc_info"):
        where = event.get("route") or str(event["event"]).partition("\n")[0][:40]
        metrics.exceptions.labels(where, type(error).__name__).inc()
    return event


def warn_rate_limited(event: str, subject: str, *, error: str, every: float = 10) -> None:
    """For what may happen on every request: one line for each cause, every so many seconds."""
    key, now = (event, subject, error[:60]), monotonic()
    if now >= _quiet_until.get(key, 0):
        for stale in [each for each, until in _quiet_until.items() if until <= now]:
            del _quiet_until[stale]
        if len(_quiet_until) < MAX_CAUSES:
            _quiet_until[key] = now + every
            log.warning(event, subject=subject, error=error)


class Outage:
    """Logs once when something stops working and once when it is back, not on every failure."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self.ongoing = False

    def began(self, error: Exception) -> None:
        if not self.ongoing:
            self.ongoing = True
            log.warning("outage began", subject=self._subject, error=str(error))

    def ended(self) -> None:
        if self.ongoing:
            self.ongoing = False
            log.info("outage ended", subject=self._subject)
