"""Calling another process: one client, and one module for each protection it applies."""
