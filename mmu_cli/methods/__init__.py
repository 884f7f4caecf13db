"""Presets, emulators, calibrators and discrepancies, all in memory."""
