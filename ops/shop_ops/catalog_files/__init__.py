"""Products in and out of the shop as CSV, through the same API that staff use."""
