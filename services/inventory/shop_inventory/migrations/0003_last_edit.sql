-- The fencing token of the last edit that set the stock.
ALTER TABLE stock ADD last_edit bigint NOT NULL DEFAULT 0;
