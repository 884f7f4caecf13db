"""Gaussian processes on the unit cube."""
