"""What the pages and the JSON API both do, as calls to the services with their fallbacks."""
