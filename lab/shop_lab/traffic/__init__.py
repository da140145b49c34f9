"""The load generator of the drills, the benchmark and the chaos tests.

It is light enough to share two cores with the shop that it measures, which locust is not.
`shoppers.py` has the requests, `pacing.py` sends them, and `samples.py` keeps the results.
"""
