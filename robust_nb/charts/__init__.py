"""Altair charts and HTML views of a result. They read it, and compute no statistics."""
