"""Bayesian multivariate adaptive regression splines on the unit cube."""
