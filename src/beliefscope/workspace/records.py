"""What each stage was given and what it wrote, and the one test of whether its results are still current.

A record describes itself, so it can be checked without the stage graph, the params' schema or any plugin.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any, Self

from beliefscope.params.yaml_files import read_yaml
from beliefscope.workspace.files import FORMAT_VERSION, read_json, write_json
from beliefscope.workspace.layout import CODE, Workspace

# The sections of params.yaml that belong to no experiment, and so may bear on any.
SHARED_SECTIONS = ("datasets", "augment", "splits", "prompts", "extract", "probe", "model_options")


@dataclass(frozen=True)
class Record:
    stage: str
    model: str  # empty for a stage that runs once for all models
    after: list[str]  # the stages whose outputs it read
    params: dict[str, Any]  # values of params.yaml, by key
    files: dict[str, str]  # digests of its inputs, by their paths in the workspace
    outputs: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, workspace: Workspace, stage: str, model: str = "") -> Self | None:
        """None if the stage has not run, or ran under a release that kept no records."""
        if not (path := workspace.record(stage, model)).is_file():
            return None
        return cls(**{key: value for key, value in read_json(path).items() if key != "format_version"})

    def write(self, workspace: Workspace) -> None:
        content = {"format_version": FORMAT_VERSION, **asdict(self)}
        write_json(workspace.record(self.stage, self.model), content)

    def differences(self, now: "Record") -> tuple[list[str], list[str]]:
        """The keys of params.yaml, and the files, in which the stage's inputs now differ. None means it is current."""
        return list(_differing(self.params, now.params)), list(_differing(self.files, now.files))

    def changes(self, workspace: Workspace) -> tuple[list[str], list[str]]:
        """Its differences from the workspace as it stands. A file that was never pulled does not count."""
        present = digests(workspace, [name for name in self.files if workspace.path(name).is_file()])
        params = param_values(read_yaml(workspace.params), self.params, self.model)
        return self.differences(replace(self, params=params, files=self.files | present))

    def changed_results(self, workspace: Workspace) -> list[str]:
        """The input files that have changed. New code alone does not make results disagree with each other."""
        return [name for name in self.changes(workspace)[1] if not name.startswith(CODE)]

    def is_intact(self, workspace: Workspace) -> bool:
        """Whether its outputs are all there, as it wrote them."""
        paths = {name: workspace.path(name) for name in self.outputs}
        return all(path.is_file() and digest(path) == self.outputs[name] for name, path in paths.items())


def upstream_changes(workspace: Workspace, record: Record) -> list[str]:
    """What has changed since the stage ran, among its own inputs and those of every stage before it.

    `sample` reads the sections of all experiments. Only those that this stage reads too count.
    """
    sections = {*SHARED_SECTIONS, *(key.partition(".")[0] for key in record.params)}
    records, found = {record.stage: record}, list[str]()
    for own in (queue := [record]):
        keys = [key for key in own.changes(workspace)[0] if key.partition(".")[0] in sections]
        found += [*(f"`{key}` in params.yaml" for key in keys), *own.changed_results(workspace)]
        for stage in own.after:
            earlier = Record.read(workspace, stage, record.model) or Record.read(workspace, stage)
            if earlier and records.setdefault(stage, earlier) is earlier:
                queue.append(earlier)
    return list(dict.fromkeys(found))


def param_values(document: Any, keys: Iterable[str], model: str) -> dict[str, Any]:
    """As JSON would give them back. With a model, only what concerns that model."""
    if model:
        document = {key: _for_model(key, section, model) for key, section in document.items()}
    return json.loads(json.dumps({key: reduce(_child, key.split("."), document) for key in keys}))


def _for_model(key: str, section: Any, model: str) -> Any:
    if key == "model_options":
        return _child(section, model) or {}
    if isinstance(enabled := _child(section, "enabled"), list):
        return section | {"enabled": model in enabled}
    return section


def _child(section: Any, key: str) -> Any:
    return section.get(key) if isinstance(section, Mapping) else None


def _differing(before: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    """The keys whose values differ, as deep as both are mappings."""
    for key in {**before, **now}:
        if isinstance(before.get(key), dict) and isinstance(now.get(key), dict):
            yield from (f"{key}.{inner}" for inner in _differing(before[key], now[key]))
        elif key not in before or key not in now or before[key] != now[key]:
            yield key


def digests(workspace: Workspace, names: Iterable[str]) -> dict[str, str]:
    """A shard is named by its digest, so it is not read."""
    paths = {name: workspace.path(name) for name in names}
    return {name: path.stem if _is_shard(path) else digest(path) for name, path in paths.items()}


def _is_shard(path: Path) -> bool:
    return path.suffix == ".h5" and path.with_name("index.h5").is_file() and path.stem != "index"


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
