"""Cache invalidation: a service logs its changes, and its callers' caches poll that log."""

EVERYTHING = "*"  # the subject that stands for all others
