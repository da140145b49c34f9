"""What callers rely on, checked against the running services. See docs/extend/contracts.md."""
