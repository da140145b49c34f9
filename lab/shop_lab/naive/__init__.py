"""Naive versions of some parts, each without one protection. Do not copy these.

Each module runs one real service with one piece swapped, so that a drill can show the damage.
"""
