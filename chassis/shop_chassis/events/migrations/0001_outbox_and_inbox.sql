CREATE TABLE outbox (
    id          uuid PRIMARY KEY DEFAULT uuidv7(),
    type        text NOT NULL,
    body        bytea NOT NULL,
    traceparent text NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    epoch       text,      -- the life of Redis that it was published to; null until then
    position    bigint[]   -- its id in the stream
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
CREATE INDEX outbox_unpublished ON outbox (id) WHERE epoch IS NULL;

-- Every consumer group ever seen on this service's stream. Redis may forget them; we must not.
CREATE TABLE subscribers (name text PRIMARY KEY);

CREATE TABLE inbox (
    event_id   uuid PRIMARY KEY,
    producer   text NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX inbox_age ON inbox (producer, created_at);

-- Events created before `handled_until` have all been handled, and their inbox rows may be gone.
CREATE TABLE inbox_horizons (
    producer      text PRIMARY KEY,
    handled_until timestamptz NOT NULL
);

CREATE TABLE dead_letters (
    event_id    uuid PRIMARY KEY,
    producer    text NOT NULL,
    type        text NOT NULL,
    body        bytea NOT NULL,
    traceparent text NOT NULL,
    created_at  timestamptz NOT NULL,
    error       text NOT NULL,
    failed_at   timestamptz NOT NULL DEFAULT now()
);
