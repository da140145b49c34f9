"""`shop kubernetes`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

commands = Typer()


@commands.command()
def kubernetes(
    folder: Path,
    image: Annotated[str, Option(help="The production image, where the cluster can pull it.")],
    url: Annotated[str, Option(help="At which shoppers will open the shop.")],
    postgres: Annotated[str, Option(envvar="POSTGRES_URL", help="A superuser's URL.")],
    redis: Annotated[str, Option(envvar="REDIS_URL", help="With its password.")],
    smtp: Annotated[str, Option(envvar="SMTP_URL", help="The mail server's URL.")],
) -> None:
    """Write a Kustomize overlay with a cluster's settings and secrets. It contacts nothing."""
    from shop_ops.bootstrap import STAFF_EMAIL
    from shop_ops.kubernetes import Site, write_overlay

    write_overlay(folder, Site(image, url, postgres, redis, smtp))
    print(f"Wrote {folder}. Keep its secrets/ safe, and out of version control.\n")
    print(f"  apply it   kubectl apply -k {shlex.quote(str(folder))}")
    print(f"  staff      {STAFF_EMAIL}, with the password in {folder}/secrets/keys/staff_password")
