"""Customers, staff, passwords and addresses."""
