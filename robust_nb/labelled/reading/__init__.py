"""From each type of input to a matrix and its labels."""
