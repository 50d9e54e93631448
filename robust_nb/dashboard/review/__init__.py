"""The Changes tab: what a repair proposes, what the user decides, and the table that results."""
