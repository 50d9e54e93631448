"""The one filter loop, its budget, its trace and the boundary that it freezes."""
