-- The values that a rejection's message names, for its translation.
ALTER TABLE orders ADD COLUMN rejection_details jsonb;
