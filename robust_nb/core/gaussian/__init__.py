"""A fitted Gaussian: whitening, conditional expectations, gaps and principal components."""
