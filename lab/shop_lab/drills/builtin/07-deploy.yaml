title: A deploy drops the requests in flight
explanation: >
  Both gateways are replaced in turn while shoppers pay. The card provider takes half a second, so
  each gateway always has some checkouts in flight.

  Killing a replica fails those checkouts, although the other replica is up. The edge cannot retry
  them, since it does not know whether they ran. A replica that drains first turns unready,
  waits for the edge to notice, finishes its requests, and only then exits.
code:
  - chassis/shop_chassis/lifecycle.py
  - deploy/Caddyfile

duration: 4s
load:
  orders: {do: checkout, rate: 20}
  products: {get: "/products/{sku}", rate: 10}
timeline:
  - {at: 0s, fault: provider, delay: 500ms}

off:
  label: each replica is killed
  timeline:
    - {at: 1s, restart: gateway, label: kill and start each gateway}
on:
  label: each replica drains
  timeline:
    - {at: 1s, roll: gateway, label: roll the gateways}

measures:
  replaced: {title: Replicas replaced, of: restarts, off: exactly 2, on: exactly 2}
  failures: {title: Failed requests, of: failures, off: at least 4, on: exactly 0}
