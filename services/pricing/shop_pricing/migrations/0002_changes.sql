CALL log_changes('prices', 'price/', 'sku');
