"""The run directory's `trials/` folder, where finished work is kept under the hash of its sources.

Every file has a name of its own, so shards never write the same one, and need no lock.
"""

import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from mmu_cli.store import hdf5
from mmu_cli.store.files import is_foreign
from mmu_cli.store.hdf5 import Record
from mmu_cli.workspace.workspace import Workspace


@dataclass(frozen=True)
class Shelf:
    workspace: Workspace

    def files(self, key: str) -> list[Path]:
        """Oldest first."""
        found = (self.workspace.folder / "trials" / key).glob("*.h5")
        return sorted(path for path in found if not is_foreign(path))

    def read(self, key: str, kind: type[Record]) -> list[Record]:
        """A damaged file is passed over, so that its work is done again."""
        records = []
        for path in self.files(key):
            try:
                records.append(hdf5.read(path, kind))
            except hdf5.Damaged as error:
                self.workspace.warn(f"{error}; its work counts as not done")
        return records

    def add(self, key: str, record: object) -> None:
        name = f"{time.time_ns()}-{secrets.token_hex(4)}.h5"
        hdf5.write(self.workspace.folder / "trials" / key / name, record, {"hash": key})

    def replace(self, key: str, record: object) -> None:
        """Keep one record in place of all those under a key, which go only once it is safe."""
        earlier = self.files(key)
        self.add(key, record)
        for path in earlier:
            path.unlink(missing_ok=True)
