"""Each customer's inbox, and e-mail."""
