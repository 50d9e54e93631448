"""The stages of a fit, in order, and the notes that they leave."""
