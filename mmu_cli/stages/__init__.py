"""One module a command: read artifacts, call the maths, write artifacts."""
