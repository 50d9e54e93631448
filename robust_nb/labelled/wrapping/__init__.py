"""From plain arrays back to the user's labels and types."""
