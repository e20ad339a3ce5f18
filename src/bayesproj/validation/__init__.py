"""Folds, scores on held-out rows, and the rules by which a choice is made on them."""
