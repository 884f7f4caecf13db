"""One module a command. Each imports its stage late, so that `--help` is quick."""
