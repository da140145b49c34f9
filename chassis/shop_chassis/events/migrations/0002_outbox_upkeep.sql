-- While a consumer is down the outbox grows, and the relay's upkeep must not slow with it.
CREATE INDEX outbox_published ON outbox (epoch, position) WHERE epoch IS NOT NULL;
CREATE INDEX outbox_age ON outbox (created_at);
