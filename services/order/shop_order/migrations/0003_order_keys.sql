-- A key is claimed once: by its order, in the same commit, or by a fence, after which no order can
-- take it. Orders from before this table have no row here. Their own unique index guards their keys.
CREATE TABLE order_keys (
    placed_by       uuid,
    idempotency_key text,
    PRIMARY KEY (placed_by, idempotency_key)
);
