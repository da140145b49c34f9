"""The one line of Caddy's configuration that changes. See deploy/Caddyfile."""

# The edge waits a little longer than the gateway, whose own answer says more.
READ_MARGIN, WRITE_MARGIN = 0.1, 0.2


def route_line(read_timeout: float, write_timeout: float, gateways: list[str]) -> str:
    waits = f"{read_timeout + READ_MARGIN:.3f}s {write_timeout + WRITE_MARGIN:.3f}s"
    return f"import shop {waits} {' '.join(gateways)}\n"
