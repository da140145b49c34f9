"""Reviews, ratings, and a copy of who bought what."""
