"""Every replica has a pool of its own, and all the pools share Postgres's one limit.

Past that limit nothing fails until the load is high enough to fill the pools, which is the worst
moment to find out. So the sum is checked when a replica is added.
"""

from shop_chassis.settings import Settings
from shop_ops import topology
from shop_ops.errors import ShopError
from shop_ops.home import State
from shop_ops.topology import Part

POSTGRES_DEFAULT = 100
OTHERS = {"the lab": 4, "audit and backup": 3, "Postgres's reserve": 3}


def require_room(state: State, part: str, replicas: int) -> None:
    needs, most = budget(state, {part: replicas}), limit(state)
    if sum(needs.values()) > most:
        terms = "".join(f"\n{count:5}  {user}" for user, count in needs.items())
        raise ShopError(
            f"{replicas} replicas of {part} could need {sum(needs.values())} connections, and "
            f"Postgres allows {most}:{terms}\nScale something down first. Or in docker-compose.yml "
            "set a lower SHOP_POOL_SIZE or raise max_connections, and run `shop up`."
        )


def budget(state: State, changes: dict[str, int]) -> dict[str, int]:
    """The most connections that each user of Postgres could hold."""
    needs, stand_in = {}, 0
    for part in topology.parts().values():
        replicas = (state.replicas | changes).get(part.name, part.replicas)
        if replicas and (each := _per_replica(part, state)):
            needs[f"{part.name}, {replicas} × {each}"] = replicas * each
            if replicas == 1 and part.scalable:
                stand_in = max(stand_in, each)
    return needs | {"the stand-in during a roll": stand_in} | OTHERS


def limit(state: State) -> int:
    command = state.commands.get("postgres", topology.parts()["postgres"].command)
    settings = dict(argument.split("=", 1) for argument in command if "=" in argument)
    return int(settings.get("max_connections", POSTGRES_DEFAULT))


def _per_replica(part: Part, state: State) -> int:
    environment = part.environment | state.environment.get(part.name, {})
    size = int(environment.get("SHOP_POOL_SIZE", Settings.model_fields["pool_size"].default))
    owners = topology.modules() if part.name == topology.MONOLITH else [part]
    return size * sum(each.has_schema for each in owners)
