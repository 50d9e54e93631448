"""The saved format, and a converter for each older one."""
