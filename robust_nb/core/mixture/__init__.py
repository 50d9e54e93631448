"""Gaussian mixtures that survive contamination, over prepared rows."""
