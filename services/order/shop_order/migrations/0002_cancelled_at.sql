-- An old order may be cancelled at any time, so only this tells how long its refund has waited.
ALTER TABLE orders ADD COLUMN cancelled_at timestamptz;
