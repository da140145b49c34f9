"""The live view: a process that watches the shop, and keeps working while the shop does not."""
