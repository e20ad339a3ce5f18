"""The fitted model as plain data, and its file."""
