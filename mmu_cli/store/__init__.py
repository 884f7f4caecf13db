"""The run directory, HDF5 artifacts and CSV tables."""
