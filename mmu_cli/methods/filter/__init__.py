"""Stripling's (2010, chapter 3) weighting and filter of parameters, over a BMARS emulator."""
