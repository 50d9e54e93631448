"""Algorithms on plain arrays and row blocks."""
