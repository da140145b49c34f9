"""Stock, and the units that orders hold."""
