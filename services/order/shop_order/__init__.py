"""Orders, and the saga that takes each from accepted to paid or rejected."""
