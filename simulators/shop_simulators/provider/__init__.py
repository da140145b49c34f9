"""A simulated card processor. It stands outside the shop, and keeps a ledger of its own."""
