"""Gaussian classes: the model, its shrinkage and whitening, and the scoring of rows."""
