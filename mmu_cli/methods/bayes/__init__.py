"""Kennedy–O'Hagan calibration: measurement = emulator(x, θ) + discrepancy(x) + error."""
