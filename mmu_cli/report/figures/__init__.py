"""Every figure. This is the only package that plots."""
