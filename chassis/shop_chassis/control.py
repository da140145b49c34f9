"""The control plane: service discovery and live configuration, through Redis.

Twice a second each process makes one round trip to Redis. It renews its entry in the registry,
and reads the registry, the policy, the faults and who is drained. Requests only ever read the
copy in memory, so they carry on with the last one seen while Redis is away.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import TypeVar, cast

import orjson
from redis.asyncio import Redis
from yaml import YAMLError

from shop_chassis.documents import load_yaml
from shop_chassis.faults import Fault, Faults
from shop_chassis.policy import Policy
from shop_chassis.redis_client import redis_errors
from shop_chassis.settings import ConfigurationError, Settings
from shop_chassis.telemetry.logs import log

P = TypeVar("P", bound=Policy)

HEARTBEAT = 0.5
TTL = 5

REGISTRY = "control:registry"  # hash: instance -> Registration, each field with its own TTL
SWITCHES = "control:switches"  # hash with the fields below
REVISION = b"revision"  # changes with every write, so that a writer can see who has caught up
POLICY = b"policy"  # a whole policy as JSON; absent means the default
FAULT = b"fault:"  # + an id -> Fault
DRAINED = b"drained:"  # + an instance


@dataclass(slots=True)
class Registration:
    service: str
    instance: str
    rpc_address: str
    probe_url: str
    ready: bool = False
    revision: str = ""


class Control:
    def __init__(
        self, redis: Redis, me: Registration, settings: Settings, is_ready: Callable[[], bool]
    ) -> None:
        self._redis = redis
        self._me = me
        self._is_ready = is_ready
        self._injects_faults = settings.fault_injection
        try:
            self._default = self._document = load_yaml(settings.policy_file.read_bytes())
            self.policy = Policy.model_validate(self._default)
        except (OSError, ValueError, YAMLError) as error:
            raise ConfigurationError(f"SHOP_POLICY_FILE cannot be used: {error}") from None
        self._extended: dict[type[Policy], Policy] = {}
        self._registry: dict[bytes, bytes] = {}
        self._switches: dict[bytes, bytes] = {}
        self.faults = Faults(me.service, me.instance)
        self.drained = False
        self.addresses: dict[str, list[str]] = {}  # of the ready instances of each service

    def extend(self, model: type[P]) -> Callable[[], P]:
        """Returns a function that gives the policy in force, with a service's own settings."""
        self._extended[model] = model.model_validate(self._document)
        return lambda: cast(P, self._extended[model])

    async def run_once(self) -> None:
        self._me.ready = self._is_ready()
        exchange = self._redis.pipeline(transaction=False)
        exchange.hsetex(REGISTRY, self._me.instance, orjson.dumps(asdict(self._me)), ex=TTL)
        exchange.hgetall(REGISTRY)
        exchange.hgetall(SWITCHES)
        with redis_errors():
            _, registry, switches = await exchange.execute()
        if registry != self._registry:
            self._read_registry(registry)
        if switches != self._switches:
            self._read_switches(switches)
            await self.run_once()  # report the new revision at once

    def _read_registry(self, registry: dict[bytes, bytes]) -> None:
        self._registry = registry
        ready: defaultdict[str, list[str]] = defaultdict(list)
        for stored in registry.values():
            # Every process reads this, so one bad entry must not bring them all down.
            with suppress(ValueError, KeyError, TypeError):
                if (entry := orjson.loads(stored))["ready"]:
                    service, address = entry["service"], entry["rpc_address"]
                    ready[service].append(address)
        # A service with no ready instance keeps its last list: the registry may be what failed.
        self.addresses |= {service: sorted(addresses) for service, addresses in ready.items()}

    def _read_switches(self, switches: dict[bytes, bytes]) -> None:
        self._switches = switches
        self.drained = DRAINED + self._me.instance.encode() in switches
        try:
            stored = switches.get(POLICY)
            document = orjson.loads(stored) if stored else self._default
            extended = {model: model.model_validate(document) for model in self._extended}
            self.policy = Policy.model_validate(document)
            self._document, self._extended = document, extended
            self.faults.active[:] = [
                Fault.model_validate_json(value)
                for field, value in switches.items()
                if self._injects_faults and field.startswith(FAULT)
            ]
        except ValueError as error:
            log.error("ignored an invalid policy or fault", error=str(error))
        else:
            self._me.revision = switches.get(REVISION, b"").decode()
