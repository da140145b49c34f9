-- In Unix milliseconds, and 0 for a password from before this column.
ALTER TABLE accounts ADD password_set_at bigint NOT NULL DEFAULT 0;

-- A trigger, so that no way of changing a password can forget it. The time only moves forward.
CREATE FUNCTION note_password_set() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.password_set_at := greatest(extract(epoch FROM now()) * 1000, OLD.password_set_at + 1);
    RETURN NEW;
END $$;

CREATE TRIGGER password_set BEFORE INSERT OR UPDATE OF password_hash ON accounts
FOR EACH ROW EXECUTE FUNCTION note_password_set();
