-- The password resets of the last day whose e-mail was queued. Only the audit reads them.
CREATE TABLE resets (
    event_id   uuid PRIMARY KEY,
    reset_id   text NOT NULL,
    queued_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX resets_age ON resets (queued_at);

COMMENT ON COLUMN messages.sent_at IS 'Null until a mail server has accepted its e-mail.';
