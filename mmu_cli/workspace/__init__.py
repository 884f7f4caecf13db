"""A study's run directory: its artifacts, what each is made from, and whether it is current."""
