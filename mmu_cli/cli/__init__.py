"""Options, progress, printing and exit codes. Nothing else prints."""
