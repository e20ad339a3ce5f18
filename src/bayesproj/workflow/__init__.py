"""From a dataset to a model and its held-out scores, whatever the input was."""
