"""Run supervisord so that a full disk costs log lines, and not supervisord itself.

As shipped, it reports a failed write to a log by writing to stderr, which is on the same disk.
That second failure ends it, and nothing is left to restart Postgres and Redis.
"""

from contextlib import suppress
from typing import Any

from supervisor import loggers, supervisord


class BestEffortLog(loggers.RotatingFileHandler):  # type: ignore[misc]
    stream: Any

    def emit(self, record: object) -> None:
        with suppress(OSError):
            if self.stream.closed:  # by a rotation that failed halfway
                self.reopen()
            super().emit(record)

    def handleError(self) -> None:
        """The line is dropped."""


if __name__ == "__main__":
    loggers.RotatingFileHandler = BestEffortLog
    supervisord.main()
