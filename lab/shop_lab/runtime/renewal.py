"""`keys` renews a certificate near its end, but a process reads its own only when it starts."""

from shop_lab import topology
from shop_lab.runtime import Runtime

CLOCK_STEP = 1  # second; a process's start time is no more exact


def holders_of_old_certificates(runtime: Runtime) -> list[str]:
    """Judged by times alone, so a `shop up` that was interrupted after renewing loses nothing."""
    from shop_lab.setup import certificates  # slow to import

    def issued(part: str) -> float:
        return certificates.issued_at(runtime.secret(f"{part}.pem").encode()).timestamp()

    return [
        each.name
        for each in runtime.instances()
        if each.process == "running"
        and "certificate" in topology.parts()[each.part].secrets
        and each.started + CLOCK_STEP < issued(each.part)
    ]
