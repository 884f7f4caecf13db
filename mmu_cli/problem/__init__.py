"""The records that every layer speaks: variables, runs, measurements and results."""
