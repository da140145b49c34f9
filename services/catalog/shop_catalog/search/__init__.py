"""Search and listings. Start at `finder.py`."""
