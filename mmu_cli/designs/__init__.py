"""Where to run the simulator and where to measure."""
