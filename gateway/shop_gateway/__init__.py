"""The facade: sessions, carts, pages, the JSON API, fan-out and fallbacks. No business rules."""
