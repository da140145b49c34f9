"""What the shop sells, and how to find it."""
