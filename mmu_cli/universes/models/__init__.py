"""One built-in model a file, each a function named as its file is."""
