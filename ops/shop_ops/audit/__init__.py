"""Prove that nothing was lost, from the services' own tables and the provider's ledger."""

from shop_ops.audit.run import Breach, Report, audit

__all__ = ["Breach", "Report", "audit"]
