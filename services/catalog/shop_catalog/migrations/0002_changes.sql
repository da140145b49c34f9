CALL log_changes('products', 'product/', 'sku');
CALL log_changes('pairs', 'companions/', 'sku');
CALL log_changes('products', 'listings');
CALL log_changes('listings', 'listings');
CALL log_changes('categories', '*');  -- a product carries its category's names
