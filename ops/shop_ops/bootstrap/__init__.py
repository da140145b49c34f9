"""Jobs that run once at each start: keys, roles, then the seed data. All are safe to repeat."""

STAFF_EMAIL = "staff@bazarghar.example"
