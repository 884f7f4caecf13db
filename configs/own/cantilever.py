"""Stands in for your solver: python3 cantilever.py DECK RESULTS"""

import configparser
import json
import sys
from pathlib import Path

deck = configparser.ConfigParser()
deck.read(sys.argv[1])
beam = {key: float(value) for key, value in deck["beam"].items()}

load, length, side = beam["load_n"], beam["length_m"], beam["side_m"]
modulus = beam["modulus_gpa"] * 1e9
bending = 4 * load * length**3 / (modulus * side**4)
shear = beam["shear"] * 1.2 * load * length / (modulus / 2.6 * side**2)
Path(sys.argv[2]).write_text(json.dumps({"sag": 1000 * (bending + shear)}))
