title: Reviews move out of the monolith, and back
explanation: >
  The monolith takes every request. A new review service starts beside it, and the facade sends it
  a share of the calls. At first it has a bug, and fails every one.

  Moved all at once, the retry budget runs out and shoppers see the errors. Moved at 10%, the
  failures fit in the budget, and each retry is answered inside the monolith. With the bug fixed,
  the share goes to 50%, to 100% and back to 0. Each side counts the calls that it served.
code:
  - ops/shop_ops/monolith/facade.py

duration: 13.5s
load:
  reviews: {get: "/api/v1/products/{sku}/reviews", rate: 100}
timeline:
  - {at: 0s, fault: review-1, error: true}
  - {at: 3.2s, clear: faults, label: the bug is fixed}
  - {at: 11s, set: {calls.gateway.review.extracted: 0}, label: back to 0%}

both:
  # The monolith takes the gateway's place. The other services stay up, and get no calls from it.
  replicas: {gateway: 1}
  run: {gateway: python -m shop_lab.naive.borrowed_keys}
  environment:
    gateway: {SHOP_PROVIDER_URL: "http://provider:8000", SHOP_SMTP_URL: "smtp://mail:1025"}
  # One call for each request, so that shares of calls equal shares of requests.
  # Ejection is off, since it would hide a bug as plain as this one whatever the share.
  set: {cache.ttl: 0ms, cache.single_flight: false, calls.gateway.review.batch_size: 1,
        calls.gateway.review.batches: off, calls.gateway.review.eject_after: off}
off:
  label: all at once
  timeline:
    - {at: 1s, set: {calls.gateway.review.extracted: 1}, label: 100% at once}
on:
  label: a share at a time
  timeline:
    - {at: 1s, set: {calls.gateway.review.extracted: 0.1}, label: 10%}
    - {at: 6s, set: {calls.gateway.review.extracted: 0.5}, label: 50%}
    - {at: 8.5s, set: {calls.gateway.review.extracted: 1}, label: 100%}

measures:
  failures: {title: Failed requests, of: failures, on: exactly 0}
  degraded: {title: Answers without their reviews, of: degraded, off: at least 3%, on: exactly 0%}
  # A `service` label scrapes that service's process, and a `caller` label scrapes the caller's.
  service_0: {title: "At 0%: share served by the service", on: exactly 0,
    metric: shop_requests_total, labels: &service {service: review, route: review.v1.ListReviews}, per: request, until: 1s}
  monolith_0: {title: "At 0%: share served by the monolith", on: at least 0.8,
    metric: shop_requests_total, labels: &monolith {caller: gateway, route: review.v1.ListReviews}, per: request, until: 1s}
  service_10: {title: "At 10%: share served by the service", on: at least 0.02,
    metric: shop_requests_total, labels: *service, per: request, from: 3.9s, until: 6s}
  monolith_10: {title: "At 10%: share served by the monolith", on: at least 0.8,
    metric: shop_requests_total, labels: *monolith, per: request, from: 3.9s, until: 6s}
  service_50: {title: "At 50%: share served by the service", on: at least 0.3,
    metric: shop_requests_total, labels: *service, per: request, from: 6.8s, until: 8.5s}
  monolith_50: {title: "At 50%: share served by the monolith", on: at least 0.3,
    metric: shop_requests_total, labels: *monolith, per: request, from: 6.8s, until: 8.5s}
  service_100: {title: "At 100%: share served by the service", on: at least 0.8,
    metric: shop_requests_total, labels: *service, per: request, from: 9.3s, until: 11s}
  monolith_100: {title: "At 100%: share served by the monolith", on: exactly 0,
    metric: shop_requests_total, labels: *monolith, per: request, from: 9.3s, until: 11s}
  service_back: {title: "At 0% again: share served by the service", on: exactly 0,
    metric: shop_requests_total, labels: *service, per: request, from: 11.8s, until: 13.5s}
  monolith_back: {title: "At 0% again: share served by the monolith", on: at least 0.8,
    metric: shop_requests_total, labels: *monolith, per: request, from: 11.8s, until: 13.5s}
