-- One row for each order event. Its id is not the event's, so a double effect would show.
CREATE TABLE messages (
    id          uuid PRIMARY KEY DEFAULT uuidv7(),
    customer_id uuid NOT NULL,
    order_id    uuid NOT NULL,
    kind        text NOT NULL CHECK (kind IN ('paid', 'rejected', 'shipped', 'refunded')),
    subject     text NOT NULL,
    body        text NOT NULL,
    created_at  timestamptz NOT NULL,  -- of the event
    read        boolean NOT NULL DEFAULT false,
    sent_at     timestamptz            -- null until its e-mail was sent or given up
);
CREATE INDEX messages_of_customer ON messages (customer_id, created_at, id);

-- A guest's messages keep the guest's id, and are read through this table. So it does not matter
-- whether they arrive before the adoption, after it, or on another replica at the same moment.
CREATE TABLE adoptions (
    guest_id    uuid PRIMARY KEY,
    customer_id uuid NOT NULL
);
CREATE INDEX adoptions_by_customer ON adoptions (customer_id);

-- E-mail that has yet to be sent.
CREATE TABLE outgoing (
    id          uuid PRIMARY KEY,  -- the message's, if it has one; also the e-mail's Message-ID
    kind        text NOT NULL,
    content     bytea NOT NULL,    -- an Order, or a PasswordResetRequested
    created_at  timestamptz NOT NULL,
    traceparent text NOT NULL,
    due_at      timestamptz NOT NULL DEFAULT now()
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
CREATE INDEX outgoing_due ON outgoing (due_at);
