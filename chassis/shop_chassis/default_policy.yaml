# Every protection, switched on. To change one, copy this file and set SHOP_POLICY_FILE.

calls: # by caller, then callee. `any` matches all, and the more specific entry wins.
  any:
    any:
      timeout: 2s # for the whole call, retries included
      try_timeout: 1s
      attempts: 2
      backoff: 20ms
      budget: 0.1 # retries may add this share to the traffic
      retry_passed_up: false # only the hop next to a failure retries
      breaker: true
      breaker_threshold: 0.6
      breaker_cool_off: 1s
      breaker_probes: 3
      bulkhead: 2000
      eject_after: 3
      fallback: true
      batch_size: 500
      batches: 2 # in flight at once
      extracted: 0 # in a monolith, the share of calls that go to the callee's own process

serving:
  read_timeout: 650ms
  write_timeout: 2400ms
  request_slots: 200 # for ordinary requests, which are shed first
  critical_slots: 2000 # for requests in the critical lane
  slot_wait: 100ms
  max_lag: 20ms # while the event loop lags more, ordinary requests get fewer slots
  drop_expired: true
  parallel: true

cache:
  ttl: 1s
  max_age: 1h # until then, a value that has not changed is not loaded again
  single_flight: true
  entries: 20000
