"""A folder of artifacts, each of which records what it was made from, and so whether it is stale.

An artifact records a hash of each part of the spec and of each earlier artifact's content that it
used. When an earlier artifact is made again with the same content, the later ones stay current.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from mmu_cli.errors import BadInput, NotReady
from mmu_cli.store import hdf5
from mmu_cli.store.fingerprint import fingerprint


@dataclass(frozen=True)
class Artifact:
    """A file of the run directory, the command that makes it, and what it is made from.

    `sources` holds a fingerprint for each part of the spec. Of an artifact in `needs` it uses the
    whole record, or the one field that `only` names for it.
    """

    name: str
    command: str
    sources: Mapping[str, str]
    needs: tuple["Artifact", ...] = ()
    only: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class State:
    word: Literal["done", "missing", "stale", "damaged", "unusable"]
    reason: str = ""


@dataclass(frozen=True)
class RunDirectory:
    folder: Path
    _seen: dict[tuple[object, ...], dict[str, Any]] = field(default_factory=dict)

    def path(self, artifact: Artifact) -> Path:
        return self.folder / artifact.name

    def state(self, artifact: Artifact) -> State:
        if not self.path(artifact).exists():
            return State("missing")
        try:
            recorded = self._recorded(artifact, "sources")
        except hdf5.Damaged as error:
            return State("damaged", str(error))
        except BadInput as error:
            return State("unusable", str(error))
        if changed := _changed(artifact.sources, recorded):
            return State("stale", f"{', '.join(changed)} changed")
        for need in artifact.needs:
            if (word := self.state(need).word) != "done":
                return State("stale", f"{need.name} is {word}")
        sources = self.sources(artifact)
        if changed := _changed(sources, recorded) or sorted(recorded.keys() - sources.keys()):
            return State("stale", f"{', '.join(changed)} changed")
        return State("done", self._attributes(artifact).get("caveat", ""))

    def require(self, artifact: Artifact) -> None:
        """Refuse unless the artifact is current, naming the earliest stage that must run."""
        state = self.state(artifact)
        if state.word == "done":
            return
        if state.word == "unusable":
            raise BadInput(state.reason)
        if state.word != "damaged":
            for need in artifact.needs:
                self.require(need)
        raise NotReady(f"{self.describe(artifact, state)}; run `mmu {artifact.command}`")

    def describe(self, artifact: Artifact, state: State) -> str:
        if state.word in ("damaged", "unusable"):
            return state.reason
        reason = f" ({state.reason})" if state.reason else ""
        return f"{self.path(artifact)} is {state.word}{reason}"

    def read(self, artifact: Artifact, kind: type[hdf5.Record]) -> hdf5.Record:
        self.require(artifact)
        try:
            record, attributes = hdf5.read_with_attributes(self.path(artifact), kind)
        except hdf5.Damaged as error:
            raise NotReady(f"{error}; run `mmu {artifact.command} --force`") from error
        if json.loads(attributes["sources"]) != self.sources(artifact):
            raise NotReady(f"another command replaced {self.path(artifact)} while it was read")
        return record

    def write(
        self,
        artifact: Artifact,
        record: Any,
        extra: Mapping[str, Any],
        view: hdf5.View | None = None,
    ) -> None:
        sources = self.sources(artifact)
        contents = {each.name: fingerprint(getattr(record, each.name)) for each in fields(record)}
        attributes = {
            "hash": fingerprint(sources),
            "sources": json.dumps(sources),
            "contents": json.dumps(contents),
        }
        hdf5.write(self.path(artifact), record, attributes | dict(extra), view)
        self._seen.clear()

    def sources(self, artifact: Artifact) -> dict[str, str]:
        """What the artifact would record if it were made now."""
        sources = dict(artifact.sources)
        for need in artifact.needs:
            contents = self._recorded(need, "contents")
            used = artifact.only.get(need.name)
            sources[need.name] = contents[used] if used else fingerprint(contents)
        return sources

    def _recorded(self, artifact: Artifact, attribute: str) -> dict[str, str]:
        return dict(json.loads(self._attributes(artifact).get(attribute, "{}")))

    def _attributes(self, artifact: Artifact) -> dict[str, Any]:
        """Many artifacts need the same few, so each version of a file is opened only once."""
        found = self.path(artifact).stat()
        version = (artifact.name, found.st_ino, found.st_size, found.st_mtime_ns)
        if version not in self._seen:
            self._seen[version] = hdf5.attributes(self.path(artifact))
        return self._seen[version]


def _changed(current: Mapping[str, str], recorded: Mapping[str, str]) -> list[str]:
    return [label for label, digest in current.items() if recorded.get(label) != digest]
