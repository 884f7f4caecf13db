"""Scores, verdicts and sensitivity indices."""
