-- Dead letters that a person decided never to apply. The audit expects no effect from them.
CREATE TABLE discarded_letters (
    LIKE dead_letters INCLUDING INDEXES,
    discarded_at timestamptz NOT NULL DEFAULT now()
);
