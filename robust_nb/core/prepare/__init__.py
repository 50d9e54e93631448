"""The map from the user's columns to the working space, and back."""
