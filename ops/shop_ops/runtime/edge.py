"""The part of Caddy's configuration that changes. See deploy/Caddyfile."""

# The edge waits a little longer than the gateway, whose own answer says more.
READ_MARGIN, WRITE_MARGIN = 0.1, 0.2


def route(read_timeout: float, write_timeout: float, gateways: list[str]) -> str:
    read, write = f"{read_timeout + READ_MARGIN:.3f}s", f"{write_timeout + WRITE_MARGIN:.3f}s"
    return (
        f"import browsing {read} {' '.join(f'tcp/{each}' for each in gateways)}\n"
        f"import streams {read} {' '.join(f'tcp4/{each}' for each in gateways)}\n"
        f"import other_reads {read} {' '.join(gateways)}\n"
        f"import writes {write} {' '.join(gateways)}\n"
    )
