"""Drills: the same load and faults twice, with one protection off and then on.

`schema.py` says what a drill's file holds, and `arms.py` runs its two arms, `off` and `on`.
"""
