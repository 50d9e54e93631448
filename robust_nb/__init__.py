"""Robust statistics in high dimensions, for notebooks."""
