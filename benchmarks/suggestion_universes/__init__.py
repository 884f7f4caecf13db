"""Universes for benchmarks/suggestions.py: costly-looking codes with two to eight parameters."""

from suggestion_universes.development import DEVELOPMENT
from suggestion_universes.held_out import HELD_OUT

UNIVERSES = DEVELOPMENT | HELD_OUT
