"""Rules of the filter loop: what to inspect, and where to cut."""
