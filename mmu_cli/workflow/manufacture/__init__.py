"""Manufacture a universe: a known reality, and noisy measurements of it."""
