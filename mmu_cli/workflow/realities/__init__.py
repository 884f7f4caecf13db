"""Realities drawn from a real problem, so that its trials need no `reality`.

A reality is the simulator at plausible parameters (`simulator.py`) plus an error from one of
several `families.py`. Both are conditioned on the real measurements (`conditioning.py`), and then
measured afresh (`drawn.py`). `plausible.py` keeps the families that the measurements allow.
"""
