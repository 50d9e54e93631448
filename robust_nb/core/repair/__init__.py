"""What may be written into a table, whichever judge flagged its cells."""
