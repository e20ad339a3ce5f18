"""Questions about labelled rows: which classes separate, which bands do it, what is amiss."""
