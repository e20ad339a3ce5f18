"""Questions about labelled rows: which classes separate, and what is wrong with the data."""
