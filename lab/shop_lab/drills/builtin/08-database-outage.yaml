title: A database outage restarts every service
explanation: >
  Postgres is killed, and started again 6 s later. A loop probes each service's /live, and restarts
  it after three failures, as Kubernetes would.

  If /live checks the database, every service is killed, starts, finds no database and is killed
  again. The restarts fix nothing, and they use up the CPU just when it is needed. With separate
  liveness and readiness checks, the services stay up, report that they are unready, and carry on
  when Postgres is back.
code:
  - chassis/shop_chassis/health.py
  - lab/shop_lab/naive/one_health_check.py

duration: 8s
load:
  products: {get: "/api/v1/products/{sku}", rate: 20, products: 3}
timeline:
  - {at: 0.5s, kill: postgres}
  - {at: 6.5s, start: postgres}

both:
  liveness: [catalog, pricing, inventory]
off:
  label: /live checks the database
  run:
    catalog: python -m shop_lab.naive.one_health_check catalog
    pricing: python -m shop_lab.naive.one_health_check pricing
    inventory: python -m shop_lab.naive.one_health_check inventory
on:
  label: /live checks only the process

measures:
  restarts: {title: Restarts of three healthy services, of: restarts, off: at least 3, on: exactly 0}
  degraded:
    title: Answers from the gateway's cache during the outage
    of: degraded
    from: 2s
    until: 6s
    on: at least 80%
