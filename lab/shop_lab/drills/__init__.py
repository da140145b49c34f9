"""Drills: the same load and faults twice, with one protection off and then on.

`format.py` says what a drill's file holds, and `halves.py` runs it.
"""
