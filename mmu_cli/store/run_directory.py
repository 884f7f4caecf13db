"""A folder of artifacts, each of which records what it was made from, and so whether it is stale.

An artifact records a hash of each part of the spec and of each earlier artifact's content that it
used. When an earlier artifact is made again with the same content, the later ones stay current.

One that an earlier version of `mmu` computed in another way is *outdated*. It can still be
exported, but nothing new is made from it.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from mmu_cli.errors import BadInput, NotReady
from mmu_cli.problem.warnings import StudyWarning
from mmu_cli.store import hdf5
from mmu_cli.store.fingerprint import fingerprint, hashed_fields
from mmu_cli.store.format import LATER_SOURCES


@dataclass(frozen=True)
class Artifact:
    """A file of the run directory, the command that makes it, and what it is made from.

    `sources` holds a fingerprint for each part of the spec. Of an artifact in `needs` it uses the
    whole record, or the one field that `only` names for it. `revision` changes with the way in
    which it is computed, and `method` names the method whose result it is, if any.
    """

    name: str
    command: str
    sources: Mapping[str, str]
    needs: tuple["Artifact", ...] = ()
    only: Mapping[str, str] = field(default_factory=dict)
    revision: str = "0"
    method: str = ""


@dataclass(frozen=True)
class State:
    """How an artifact stands, and why."""

    word: Literal["done", "outdated", "missing", "stale", "damaged", "unusable"]
    reason: str = ""


@dataclass(frozen=True)
class RunDirectory:
    """`readable` are the states in which an artifact may be read."""

    folder: Path
    readable: tuple[str, ...] = ("done",)
    _seen: dict[tuple[object, ...], dict[str, Any]] = field(default_factory=dict)

    def path(self, artifact: Artifact) -> Path:
        """The artifact's file."""
        return self.folder / artifact.name

    def state(self, artifact: Artifact) -> State:
        """How the artifact stands, by its own sources and by those of all that it needs."""
        if not self.path(artifact).exists():
            return State("missing")
        try:
            recorded = self._recorded(artifact, "sources")
        except hdf5.Damaged as error:
            return State("damaged", str(error))
        except BadInput as error:
            return State("unusable", str(error))
        attributes = self._attributes(artifact)
        if attributes["format_version"] == 1:
            later = artifact.sources.keys() & LATER_SOURCES
            recorded = {label: artifact.sources[label] for label in later} | recorded
        if changed := _changed(artifact.sources, recorded):
            return State("stale", f"{', '.join(changed)} changed")
        needs = {need.name: self.state(need) for need in artifact.needs}
        for name, state in needs.items():
            if state.word not in ("done", "outdated"):
                return State("stale", f"{name} is {state.word}")
        sources = self.sources(artifact)
        if changed := _changed(sources, recorded) or sorted(recorded.keys() - sources.keys()):
            return State("stale", f"{', '.join(changed)} changed")
        if version := self.older_maker(artifact):
            return State("outdated", f"made by mmu {version}, whose method has since changed")
        outdated = (state for state in needs.values() if state.word == "outdated")
        return next(outdated, State("done", attributes.get("caveat", "")))

    def older_maker(self, artifact: Artifact) -> str:
        """The version of `mmu` that made the artifact, if this one would compute it otherwise."""
        attributes = self._attributes(artifact)
        return "" if attributes["revision"] == artifact.revision else attributes["package_version"]

    def warnings(self, artifact: Artifact) -> list[StudyWarning]:
        """Those that were raised while the artifact was made."""
        stored = json.loads(self._attributes(artifact).get("warnings", "[]"))
        return [StudyWarning(kind, message, artifact.method) for kind, message in stored]

    def require(self, artifact: Artifact) -> None:
        """Refuse unless the artifact is current, naming the earliest stage that must run."""
        state = self.state(artifact)
        if state.word in self.readable:
            return
        if state.word == "unusable":
            raise BadInput(state.reason)
        if state.word != "damaged":
            for need in artifact.needs:
                self.require(need)
        raise NotReady(f"{self.describe(artifact, state)}; run `mmu {artifact.command}`")

    def describe(self, artifact: Artifact, state: State) -> str:
        """An artifact's state as a sentence that names its file."""
        if state.word in ("damaged", "unusable"):
            return state.reason
        reason = f" ({state.reason})" if state.reason else ""
        return f"{self.path(artifact)} is {state.word}{reason}"

    def read(self, artifact: Artifact, kind: type[hdf5.Record]) -> hdf5.Record:
        """The artifact's record, of class `kind`. Raises `NotReady` unless it is readable."""
        self.require(artifact)
        expected = self._attributes(artifact)["sources"]
        try:
            record, attributes = hdf5.read_with_attributes(self.path(artifact), kind)
        except hdf5.Damaged as error:
            raise NotReady(f"{error}; run `mmu {artifact.command} --force`") from error
        if attributes["sources"] != expected or self.state(artifact).word not in self.readable:
            raise NotReady(f"another command replaced {self.path(artifact)} while it was read")
        return record

    def write(
        self,
        artifact: Artifact,
        record: Any,
        extra: Mapping[str, Any],
        view: hdf5.View | None = None,
        warnings: Iterable[StudyWarning] = (),
    ) -> None:
        """Store a record with its sources, its `warnings` and any `extra` attributes."""
        sources = self.sources(artifact)
        contents = {name: fingerprint(value) for name, value in hashed_fields(record).items()}
        attributes = {
            "hash": fingerprint(sources),
            "sources": json.dumps(sources),
            "contents": json.dumps(contents),
            "revision": artifact.revision,
            "warnings": json.dumps([(each.kind, each.message) for each in warnings]),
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

    def whatever_its(self, label: str, artifact: Artifact) -> Artifact:
        """The artifact, with one of its sources taken to be whatever its file was made from."""
        if self.state(artifact).word != "stale":
            return artifact
        recorded = self._recorded(artifact, "sources").get(label, "")
        return replace(artifact, sources={**artifact.sources, label: recorded})

    def version(self, artifact: Artifact) -> tuple[object, ...]:
        """What changes whenever the artifact's file is written."""
        found = self.path(artifact).stat()
        return artifact.name, found.st_ino, found.st_size, found.st_mtime_ns

    def _recorded(self, artifact: Artifact, attribute: str) -> dict[str, str]:
        return dict(json.loads(self._attributes(artifact).get(attribute, "{}")))

    def _attributes(self, artifact: Artifact) -> dict[str, Any]:
        """Many artifacts need the same few, so each version of a file is opened only once."""
        if (version := self.version(artifact)) not in self._seen:
            self._seen[version] = hdf5.attributes(self.path(artifact))
        return self._seen[version]


def _changed(current: Mapping[str, str], recorded: Mapping[str, str]) -> list[str]:
    return [label for label, digest in current.items() if recorded.get(label) != digest]
