"""The odds that a cell or a row is a mistake, against the density of the honest rows."""
