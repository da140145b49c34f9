"""Where a process listens and what it connects to, from SHOP_* environment variables."""

import socket
from pathlib import Path

from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SHOP_")

    instance: str = socket.gethostname()
    host: str = "127.0.0.1"
    http_port: int = 8000
    rpc_port: int = 50051

    policy_file: Path = Path(__file__).with_name("default_policy.yaml")
    # Apply the faults that are written to Redis, which can kill this process. For tests only.
    fault_injection: bool = False
    # Holds one folder for each service, which only that service can read.
    secrets: Path = Path("/secrets")

    redis_url: str = "redis://redis:6379"
    database_url: str = "postgresql://postgres:5432/shop"
    pool_size: int = 5
    # Where to call a service until the registry has named its instances. Default: NAME:50051.
    peers: dict[str, str] = {}

    def advertised_host(self) -> str:
        """The address at which other processes reach this one."""
        return socket.gethostbyname(socket.gethostname()) if self.host == "0.0.0.0" else self.host
