"""Calibration with `emulator: none`: the simulator itself stands where an emulator would."""
