"""What has changed lately: a service keeps the log, and its callers' caches watch it."""

EVERYTHING = "*"  # the subject that stands for all others
