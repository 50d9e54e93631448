"""The tabs, and those that show charts."""
