"""Count the warnings that `gp` raises on each universe, over studies with different seeds.

On an ordinary universe the data are sound, so a blunder or an overruled sd is a false alarm. The
other warnings are about the simulator, which may well deserve them.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from harness import print_heading, print_row
from leaderboard import HELD_OUT

from mmu_cli import Study
from mmu_cli.api import Console


class Silent(Console):
    def warn(self, doubt: str) -> None:
        """The stored warnings are counted instead."""


def warnings_of(spec: Path, seed: int) -> set[str]:
    """The kinds of warning that one study raises."""
    with tempfile.TemporaryDirectory() as folder:
        study = Study(spec, folder, settings={"seed": seed}, jobs=1, console=Silent())
        for stage in (study.generate_experiments, study.run_simulator, study.fit, study.calibrate):
            stage()
        study.predict()
        return set(study.table("warnings")["kind"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="*", type=Path, help="by default, the held-out universes")
    parser.add_argument("--studies", type=int, default=20, help="of each universe")
    options = parser.parse_args()
    print_heading("universe", "studies", "with a warning", "kinds")
    for spec in options.specs or sorted(HELD_OUT.glob("*.yaml")):
        found = [warnings_of(spec, seed) for seed in range(options.studies)]
        kinds = Counter(kind for each in found for kind in each)
        listed = ", ".join(f"{kind} ({count})" for kind, count in kinds.most_common())
        print_row(spec.stem, str(len(found)), str(sum(map(bool, found))), listed)


if __name__ == "__main__":
    main()
