"""The choice of original features or bands."""
