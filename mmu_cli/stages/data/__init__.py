"""From a spec and its tables to points, measurements, truth and runs, all in memory."""
