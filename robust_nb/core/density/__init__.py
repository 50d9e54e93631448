"""A flexible density of the honest rows: an average of small Student mixtures."""
