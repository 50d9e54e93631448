"""Format 1, which version 0.1 wrote: a dump of that version's classes, field by field."""
