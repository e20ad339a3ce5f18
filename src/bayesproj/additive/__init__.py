"""Fitting the additive member: its curves, its loss, and its training by minibatches."""
