"""The section of the policy that governs the queue of pending orders."""

from typing import Annotated

from pydantic import Field

from shop_chassis.policy import Duration, Limit, Policy, Rules


class QueueRules(Rules):
    depth: Limit
    rate: Limit
    concurrency: int = Field(ge=1, le=5000)
    expire_after: Annotated[Duration, Field(gt=0)]


class OrderPolicy(Policy):
    queue: QueueRules
