"""The JSON API, under /api/v1. app.py adds the routes of each module."""
