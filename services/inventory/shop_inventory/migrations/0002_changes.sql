CALL log_changes('stock', 'stock/', 'sku');
