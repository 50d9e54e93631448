"""The default rule."""
