"""Events that take effect exactly once: outbox, relay, Redis Stream, consumer, inbox."""
