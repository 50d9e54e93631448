"""Matching new samples, selections and weights to the fitted labels."""
