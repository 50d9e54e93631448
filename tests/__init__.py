"""A regular package, so that an installed one called ``tests`` cannot stand in for it."""
