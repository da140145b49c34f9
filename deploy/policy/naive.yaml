# What a first draft does: wait long, retry at every layer, and trust every dependency.
# It loses no data, since idempotency and the outbox are not settings. It only falls over.

calls:
  any:
    any:
      timeout: 10s
      try_timeout: 3s
      attempts: 3
      backoff: 0ms
      budget: off
      retry_passed_up: true
      breaker: false
      bulkhead: off
      eject_after: off
      fallback: false
      batches: off

serving:
  read_timeout: 10s
  write_timeout: 10s
  slot_wait: 10s
  max_lag: 1h
  drop_expired: false
  parallel: false
  customer_rate: off

cache:
  max_age: 0s
  single_flight: false

queue:
  depth: off
