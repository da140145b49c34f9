"""The live view: a dashboard in its own process, which keeps working while the shop is down."""
