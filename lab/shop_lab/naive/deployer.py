"""A deploy pipeline in a few lines, which runs in pricing's place.

It execs the release that the drill has put in the table `releases`, or the current one if there
is none. With SHOP_CHECK_RELEASES set, a release must pass the consumers' contracts first.
"""

import asyncio
import os
import sys

from shop_chassis.settings import Settings
from shop_lab.postgres import connected
from shop_ops.home import Home
from shop_ops.stack import Stack

CURRENT = "shop_pricing"
PYTHON = [sys.executable, "-P", "-m"]


async def choose(stack: Stack) -> str:
    async with connected(stack, "postgres") as database:
        if not await database.fetchval("SELECT to_regclass('releases')"):
            return CURRENT
        module: str = await database.fetchval("SELECT module FROM releases")
        broken = []
        if os.getenv("SHOP_CHECK_RELEASES"):
            from shop_ops.contracts.gate import broken_by  # slow to import

            broken = await broken_by(stack, "pricing", [*PYTHON, module])
            print(*broken, sep="\n", flush=True)
        await database.execute("UPDATE releases SET broken = $1, live = $2", broken, not broken)
        return CURRENT if broken else module


if __name__ == "__main__":
    chosen = asyncio.run(choose(Stack(Home(Settings().secrets.parent))))
    os.execv(sys.executable, [*PYTHON, chosen])
