"""A load generator light enough to share two cores with the shop that it measures."""
