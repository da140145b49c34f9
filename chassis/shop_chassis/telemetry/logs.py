"""One JSON object a line on standard output, with the trace id where there is one."""

import logging
import sys

import orjson
import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from shop_chassis.telemetry import tracing

log: structlog.stdlib.BoundLogger = structlog.get_logger()


def configure(instance: str) -> None:
    def add_origin(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
        event["instance"] = instance
        return {**event, **tracing.ids()}

    enrich: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        add_origin,
        structlog.processors.format_exc_info,
    ]
    render = structlog.processors.JSONRenderer(lambda e, **kw: orjson.dumps(e, **kw).decode())
    structlog.configure([*enrich, render], logger_factory=structlog.WriteLoggerFactory())

    libraries = logging.StreamHandler(sys.stdout)
    libraries.setFormatter(structlog.stdlib.ProcessorFormatter(render, foreign_pre_chain=enrich))
    logging.basicConfig(level=logging.WARNING, handlers=[libraries])
    # Traces are best effort, and the exporter would report every failed attempt.
    logging.getLogger("opentelemetry.exporter").setLevel(logging.CRITICAL)


class Outage:
    """Logs once when something stops working and once when it is back, however often it is told."""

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
