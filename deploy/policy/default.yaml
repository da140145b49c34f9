# Every protection, switched on. docs/run/policy.md explains each setting.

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
      extracted: 0 # the share that leaves the monolith

  gateway:
    # A page can do without these three, so they get less than half of its time.
    pricing: {timeout: 300ms, try_timeout: 300ms, bulkhead: 100}
    inventory: {timeout: 300ms, try_timeout: 300ms, bulkhead: 100}
    review: {timeout: 300ms, try_timeout: 300ms, bulkhead: 100}
    catalog: {timeout: 550ms, try_timeout: 300ms, bulkhead: 150}
    notification: {timeout: 550ms, try_timeout: 300ms, bulkhead: 100}
    account: {timeout: 2s, try_timeout: 2s, bulkhead: 50} # hashing a password is slow on purpose
    order: {timeout: 2s, try_timeout: 1s, batches: 4}
    # Redis stalls whenever its disk does. A write waits that out, and a page's header gets one try.
    redis: {try_timeout: 450ms, attempts: 3}

  order:
    payment: {batches: 8}

  notification:
    mail: {timeout: 4s, try_timeout: 4s} # giving up early would only send the e-mail twice

  payment:
    provider: {timeout: 8s, try_timeout: 8s, bulkhead: 512}

serving:
  read_timeout: 650ms
  write_timeout: 2400ms
  request_slots: 200 # for browsing, which is shed first
  critical_slots: 2000 # for checkout
  slot_wait: 100ms
  max_lag: 20ms # while the event loop lags more, browsing gets fewer slots
  drop_expired: true
  parallel: true
  customer_rate: 50 # requests a second from one customer to one gateway

cache:
  ttl: 1s
  max_age: 1h # until then, a value that has not changed is renewed and not loaded again
  single_flight: true
  entries: 20000

queue:
  depth: 3000
  rate: off # orders a second that one order instance starts
  concurrency: 512
  expire_after: 15m
