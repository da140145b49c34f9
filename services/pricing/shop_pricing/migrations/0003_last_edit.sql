-- The fencing token of the last edit that set the price.
ALTER TABLE prices ADD last_edit bigint NOT NULL DEFAULT 0;
