"""Labels in the forms that a file can hold."""
