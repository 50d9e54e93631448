"""What the dashboard remembers, and the refits that change it."""
