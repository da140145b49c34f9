"""Where a process listens and what it connects to, from SHOP_* environment variables."""

import os
import socket
from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class ConfigurationError(Exception):
    """A setting or a file is missing or wrong. The message says which, and how to provide it."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SHOP_")

    host: str = "127.0.0.1"
    http_port: int = 8000
    rpc_port: int = 50051
    # This process's name in the registry, which no other process may have.
    instance: str = Field(default_factory=lambda: f"{socket.gethostname()}-{os.getpid()}")

    policy_file: Path = Path(__file__).with_name("default_policy.yaml")
    # Apply the faults that are written to Redis, which can kill this process. For tests only.
    fault_injection: bool = False
    # Holds one folder for each service, which only that service should be able to read.
    secrets: Path = Path("secrets")

    # These have no default, so that a service never writes to a store that nobody chose.
    redis_url: str = ""
    database_url: str = ""
    pool_size: int = 5
    # Where to call a service until the registry has named its instances.
    peers: dict[str, str] = {}

    def advertised_host(self) -> str:
        """The address at which other processes reach this one."""
        return socket.gethostbyname(socket.gethostname()) if self.host == "0.0.0.0" else self.host

    def first_address(self, service: str) -> str | None:
        """Away from loopback, as in a container, a service's name is taken for its host name."""
        return self.peers.get(service, None if self.host == "127.0.0.1" else f"{service}:50051")
