"""The tail tests of ``model="gaussian"``, for bad rows that overlap the honest ones."""
