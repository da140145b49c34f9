"""A microservice chassis: what every service needs. Start reading at `service.py`."""
