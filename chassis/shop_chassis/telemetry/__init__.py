"""Logs, metrics and traces."""

import sys

# structlog loads rich if it is installed, for a console renderer that no service uses.
# Hiding it for the moment saves 3.5 MB in every process.
if "rich" not in sys.modules:
    sys.modules["rich"] = None  # type: ignore[assignment]
    import structlog  # noqa: F401

    del sys.modules["rich"]
