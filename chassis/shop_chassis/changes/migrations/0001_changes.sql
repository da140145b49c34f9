-- One row for each statement that changed something which callers cache.
CREATE TABLE changes (
    subjects text[] NOT NULL,
    made_by  xid8 NOT NULL DEFAULT pg_current_xact_id(),
    made_at  timestamptz NOT NULL DEFAULT clock_timestamp()
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
CREATE INDEX changes_by_transaction ON changes (made_by);

CREATE FUNCTION note_change() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO changes (subjects)
    SELECT array_agg(DISTINCT concat(TG_ARGV[0], to_jsonb(changed) ->> TG_ARGV[1])) FROM changed
    HAVING count(*) > 0;
    RETURN NULL;
END $$;

-- From now on, each changed row of `source` is logged as `subject` followed by its `key` column.
CREATE PROCEDURE log_changes(source regclass, subject text, key name DEFAULT '')
LANGUAGE plpgsql AS $$
DECLARE
    verb text;
BEGIN
    FOREACH verb IN ARRAY '{INSERT, UPDATE, DELETE}'::text[] LOOP
        EXECUTE format(
            'CREATE TRIGGER %I AFTER %s ON %s REFERENCING %s TABLE AS changed
             EXECUTE FUNCTION note_change(%L, %L)',
            verb || ' ' || subject, verb, source,
            CASE verb WHEN 'DELETE' THEN 'OLD' ELSE 'NEW' END, subject, key);
    END LOOP;
END $$;
