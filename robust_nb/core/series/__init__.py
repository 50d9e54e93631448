"""Mistakes that show only along a time: spikes, stuck runs and shifts.

Each is a stretch of one feature's readings that lies far beyond the `Habits` of the same series.
"""
