"""Reading format 2, and the way in which formats 1 and 2 judge rows and cells."""
