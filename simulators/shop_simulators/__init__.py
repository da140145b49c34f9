"""Simulators of the outside world that the shop depends on."""
