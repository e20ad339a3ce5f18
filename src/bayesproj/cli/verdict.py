"""The scores of a model, as text and as JSON."""
