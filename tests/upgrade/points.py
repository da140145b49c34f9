"""Run inside an installation: ask the guide's service for an account's points, as a gateway."""

import asyncio
import sys

import asyncpg
import grpc
from shop.rewards.v1 import rewards_pb2 as pb

from shop_lab.stack import Stack


async def points(stack, email):
    postgres = await asyncpg.connect(stack.database_url())
    account = await postgres.fetchval("SELECT id FROM account.accounts WHERE email = $1", email)
    await postgres.close()
    (address,) = (e.rpc_address for e in stack.switches.registry() if e.service == "rewards")
    keys = map(stack.runtime.secret, ("ca.pem", "gateway.key", "gateway.pem"))
    async with grpc.aio.secure_channel(
        address,
        grpc.ssl_channel_credentials(*(each.encode() for each in keys)),
        options=[("grpc.ssl_target_name_override", "rewards"), ("grpc.enable_http_proxy", 0)],
    ) as channel:
        call = channel.unary_unary("/shop.rewards.v1.RewardsService/GetPoints")
        asked = pb.GetPointsRequest(customer_ids=[str(account)])
        return pb.GetPointsResponse.FromString(await call(asked.SerializeToString())).points[0]


print(asyncio.run(points(Stack(), sys.argv[1])))
