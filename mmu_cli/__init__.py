"""Test a calibration method's error bars in a universe whose truth is known."""

__version__ = "1.0.0"
