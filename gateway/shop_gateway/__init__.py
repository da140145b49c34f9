"""The API gateway: sessions, carts, pages, the JSON API and fallbacks. No business rules."""
