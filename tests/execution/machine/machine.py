"""Reality as a Python function, and the simulator as a program."""

import json
import sys
from pathlib import Path


def with_friction(effort, friction):
    return 0.65 * effort / (1 + effort / friction)


if __name__ == "__main__":
    run = json.loads(Path(sys.argv[1]).read_text())
    Path(sys.argv[2]).write_text(json.dumps({"work": run["efficiency"] * run["effort"]}))
