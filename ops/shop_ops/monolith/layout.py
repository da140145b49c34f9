"""A home runs either the services or the monolith, on the same data.

The numbers of replicas in its state tell which.
"""

from shop_ops import topology
from shop_ops.errors import ShopError
from shop_ops.home import Home
from shop_ops.runtime.ports import PortAllocator
from shop_ops.topology import HTTP_PORT, MONOLITH, PROFILES, RPC_PORT


def is_monolith(home: Home) -> bool:
    return MONOLITH in home.state().replicas


def inside(home: Home) -> list[str]:
    """The modules that have no process of their own."""
    replicas = home.state().replicas
    return [part.name for part in topology.modules() if replicas.get(part.name) == 0]


def switch(home: Home, *, monolith: bool) -> None:
    """Only while the stack is down. Each part returns to its usual number of replicas."""
    with home.changing_state() as state:
        state.replicas = {MONOLITH: 1} if monolith else {}
        if monolith:
            state.environment["keys"] = {PROFILES: MONOLITH}  # so that it writes the monolith's
        else:
            state.environment.pop("keys", None)
    (home.folder("edge") / "route.caddy").unlink(missing_ok=True)  # it names the other's ports


def prepare(home: Home) -> None:
    """Before each start, since docker-compose.yml may have gained a service."""
    if is_monolith(home):
        topology.enable_monolith()
        with home.changing_state() as state:
            state.replicas = {part.name: 0 for part in topology.modules()} | state.replicas
    # The runtimes name an address for every part, so one that does not run needs ports too.
    state, allocator = home.state(), PortAllocator(home)
    idle = [p for p in topology.parts().values() if state.replicas.get(p.name, p.replicas) == 0]
    wanted = [f"{part.name}-1:{port}" for part in idle for port in (HTTP_PORT, RPC_PORT)]
    allocator.assign([key for key in wanted if key not in state.ports], running=())
    allocator.release()


def require_extractable(home: Home, name: str) -> None:
    from shop_ops.contracts.files import contract_of  # slow to import

    if not is_monolith(home):
        raise ShopError("The services run apart already. Start with `shop up --monolith`.")
    leaves = [part.name for part in topology.modules() if not contract_of(part.name).calls]
    if name not in leaves:
        raise ShopError(
            "The monolith takes no calls from outside, so only a service that calls no other "
            f"can leave it: {', '.join(leaves)}."
        )
