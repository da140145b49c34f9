"""The setting that the gateway adds to the policy: each customer's rate limit."""

from shop_chassis.policy import Limit, Policy, ServingRules


class GatewayServingRules(ServingRules):
    customer_rate: Limit


class GatewayPolicy(Policy):
    serving: GatewayServingRules
