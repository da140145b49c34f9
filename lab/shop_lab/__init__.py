"""Everything around the shop: the `shop` command, both runtimes, the audit and the lab."""
