"""Two ways to make a write safe to repeat: idempotency keys, and fencing tokens."""
