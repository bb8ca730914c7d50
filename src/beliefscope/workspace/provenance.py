"""What a report was made from, so that a reader can tell whether the result files have changed since."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from beliefscope.workspace.files import FORMAT_VERSION, read_json, write_json
from beliefscope.workspace.layout import Workspace

NAME = "made_from.json"  # in the report's folder under reports/paper, which DVC keeps together with the page


@dataclass(frozen=True)
class Provenance:
    titles: dict[str, str]  # of the experiments, by name
    digests: dict[str, str]  # of files and folders, by their paths in the workspace

    @classmethod
    def of(cls, workspace: Workspace, titles: Mapping[str, str], paths: Iterable[Path]) -> Self:
        return cls(
            dict(titles), {path.relative_to(workspace.root).as_posix(): digest(path) for path in paths}
        )

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """None for a report that was stored without one."""
        if not (folder / NAME).is_file():
            return None
        stored = read_json(folder / NAME)
        return cls(stored["titles"], stored["digests"])

    def write(self, folder: Path) -> None:
        write_json(folder / NAME, {"format_version": FORMAT_VERSION, **vars(self)})

    def changed(self, workspace: Workspace) -> list[str]:
        return [name for name, recorded in self.digests.items() if digest(workspace.root / name) != recorded]


def digest(path: Path) -> str:
    """Of a file, or of the files directly in a folder."""
    found = hashlib.sha256()
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        if file.is_file() and not file.name.startswith("."):
            found.update(file.read_bytes())
    return found.hexdigest()[:8]
