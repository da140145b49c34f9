"""Parts as a first draft would write them. Do not copy these.

Each module runs one real service with one piece swapped, so that a drill can show the damage.
"""
