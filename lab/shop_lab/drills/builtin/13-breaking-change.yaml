title: A changed field makes an old caller show a price of 0
explanation: >
  A new release of pricing adds a discount as field 2 of its Price message, and moves the price to
  field 3. It goes to one of two replicas. The gateway was built before that change, so it reads
  the discount as the price. Products cost 0, and no error, breaker or probe notices.

  With the check on, the release first starts out of rotation, and each consumer's contract is
  replayed against it. The gateway's says that a product of 50,000 paisa must read as 50,000. It
  reads as 0, so the release is stopped and the old one carries on.
code:
  - gateway/shop_gateway/contract.yaml
  - ops/shop_ops/contracts/gate.py
  - lab/shop_lab/naive/renumbered_pricing.py

duration: 5s
load:
  products: {get: "/api/v1/products/{sku}", rate: 40, unchanged: price_minor}
timeline:
  - {at: 1s, restart: pricing-2, label: deploy the release to one replica}

both:
  replicas: {pricing: 2}
  run: {pricing: python -m shop_lab.naive.deployer}
  set: {cache.ttl: 200ms, cache.max_age: 0s}
  sql: |
    CREATE TABLE releases (module text, broken text[], live bool);
    INSERT INTO releases VALUES ('shop_lab.naive.renumbered_pricing')
  undo: DROP TABLE releases
off:
  label: it is released unchecked
on:
  label: it must pass the consumers' contracts
  environment: {pricing: {SHOP_CHECK_RELEASES: "1"}}

measures:
  wrong: {title: Answers with a wrong price, of: wrong, off: at least 5, on: exactly 0}
  failures: {title: Failed requests, of: failures, on: exactly 0}
  caught:
    title: Contracts that read a price of 0
    sql: SELECT count(*) FROM releases, unnest(broken) AS b WHERE b LIKE '%price_minor is 0,%'
    on: at least 1
  live:
    title: Releases that went live
    sql: SELECT count(*) FROM releases WHERE live
    off: exactly 1
    on: exactly 0
