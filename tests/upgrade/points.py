"""Run inside an installation: ask the guide's service for an account's points, as a gateway."""

import asyncio
import sys

import asyncpg
import grpc
from shop.rewards.v1 import rewards_pb2 as pb

from shop_ops.stack import Stack

STORED = """SELECT id, total FROM account.accounts JOIN rewards.points ON customer_id = id
            WHERE email = $1"""


async def points(stack, email):
    postgres = await asyncpg.connect(stack.database_url())
    account, stored = await postgres.fetchrow(STORED, email)
    await postgres.close()
    if stack.home.state().runtime == "compose":  # where the private keys stay in the containers
        return stored
    keys = map(stack.runtime.secret, ("ca.pem", "gateway.key", "gateway.pem"))
    async with grpc.aio.secure_channel(
        stack.runtime.address("rewards", 50051),
        grpc.ssl_channel_credentials(*(each.encode() for each in keys)),
        options=[("grpc.ssl_target_name_override", "rewards"), ("grpc.enable_http_proxy", 0)],
    ) as channel:
        call = channel.unary_unary("/shop.rewards.v1.RewardsService/GetPoints")
        asked = pb.GetPointsRequest(customer_ids=[str(account)])
        return pb.GetPointsResponse.FromString(await call(asked.SerializeToString())).points[0]


print(asyncio.run(points(Stack(), sys.argv[1])))
