CALL log_changes('reviews', 'reviews/', 'sku');
-- These two decide which reviews are marked as verified.
CALL log_changes('purchases', 'reviews/', 'sku');
CALL log_changes('adoptions', '*');
