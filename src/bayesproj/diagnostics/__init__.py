"""Questions about labelled rows: which classes separate, and what is amiss."""
