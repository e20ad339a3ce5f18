"""Validation: the choices that it makes for a fit, and the held-out figures."""
