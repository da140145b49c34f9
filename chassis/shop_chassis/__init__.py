"""What every service needs. It knows nothing about shops; start reading at `service.py`."""
