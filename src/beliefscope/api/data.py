"""The `data` and `questions` of `audit`, as entries of params.yaml. The user's own data is copied into the workspace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from os import PathLike
from pathlib import Path, PurePath
from typing import Any

import pandas as pd
from pydantic import ValidationError

from beliefscope.corpus.files.questions import parse_questions
from beliefscope.corpus.files.statements import parse_statements
from beliefscope.corpus.files.tables import locate, read_bytes
from beliefscope.corpus.statements.loading import dataset_name
from beliefscope.errors import InputError
from beliefscope.params.corpus import DatasetFile, OwnFile, QuestionFile
from beliefscope.params.faults import explain
from beliefscope.probes.descriptions import describe
from beliefscope.workspace.layout import Workspace


@dataclass(frozen=True)
class OwnData:
    file: OwnFile  # as the user named it
    content: bytes
    file_name: str  # of the copy


def read_data(
    data: Any,
    columns: Mapping[str, str] | None,
    labels: Mapping[Any, int] | None,
    root: Path | None,
    kind: type[OwnFile] = DatasetFile,
    frame_name: str = "DataFrame",
) -> list[str | OwnData]:
    """Names of datasets, and the user's own data. That is read at once, so that a bad file is refused first."""
    described = partial(_described, kind)
    options = {}
    for key, mapping in (("columns", columns), ("labels", labels)):
        if mapping is not None and not isinstance(mapping, Mapping):
            raise InputError(f"{key} is {mapping!r}; allowed: a dict.")
        if mapping:
            options[key] = describe(dict(mapping))
    entries = ["facts"] if data is None else list(data) if isinstance(data, list | tuple) else [data]
    found: list[str | OwnData] = []
    for place, entry in enumerate(entries, 1):
        if isinstance(entry, pd.DataFrame):
            name = frame_name if len(entries) == 1 else f"{frame_name} {place}"
            found.append(_from_frame(entry, described({"path": name, "encoding": "utf-8", **options})))
        elif isinstance(entry, Mapping):
            given = {
                key: str(value) if isinstance(value, PathLike) else value for key, value in entry.items()
            }
            found.append(_from_file(described(options | given), root))
        elif isinstance(entry, PathLike) or (isinstance(entry, str) and names_a_file(entry, root)):
            found.append(_from_file(described({"path": str(entry), **options}), root))
        elif isinstance(entry, str):
            found.append(entry)
        else:
            raise InputError(
                f"data holds a {type(entry).__name__}; allowed: DataFrames, files and names of datasets."
            )
    own = [entry for entry in found if isinstance(entry, OwnData)]
    if options and not own:
        raise InputError(
            f"{' and '.join(options)} describe data of your own, and {found} names no file that exists."
        )
    for entry in own:
        if isinstance(entry.file, DatasetFile):
            parse_statements(entry.content, entry.file)
        elif isinstance(entry.file, QuestionFile):
            parse_questions(entry.content, entry.file)
    return found


def has_own_data(data: Any, root: Path | None) -> bool:
    entries = [] if data is None else data if isinstance(data, list | tuple) else [data]
    return any(not isinstance(entry, str) or names_a_file(entry, root) for entry in entries)


def place_in_workspace(workspace: Workspace, datasets: Sequence[str | OwnData]) -> list[Any]:
    """The value of `datasets` in params.yaml. Copies go under data/, where DVC sees them."""
    return [entry if isinstance(entry, str) else _copied(workspace, entry) for entry in datasets]


def _copied(workspace: Workspace, data: OwnData) -> dict[str, Any]:
    """A different file of the same name is never replaced. The entry keeps the original's name and domain."""
    file, first = data.file, workspace.root / "data" / data.file_name
    numbered = (first.with_stem(f"{first.stem}-{n}") if n > 1 else first for n in count(1))
    copy = next(
        path
        for path in numbered
        if not path.exists() or (path.is_file() and path.read_bytes() == data.content)
    )
    if not copy.exists():
        copy.write_bytes(data.content)
    return file.model_dump(exclude_defaults=True) | {
        "path": copy.relative_to(workspace.root).as_posix(),
        "name": dataset_name(file),
        "domain": file.domain or file.name or PurePath(file.path).stem,
    }


def _from_file(file: OwnFile, root: Path | None) -> OwnData:
    path = _path(file.path, root)
    return OwnData(file, read_bytes(path, file.path), path.name)


def _from_frame(frame: pd.DataFrame, file: OwnFile) -> OwnData:
    """As JSON, which unlike Parquet takes columns of mixed types. Rows are numbered by position, from 1."""
    if frame.empty:
        raise InputError(f"The {file.path} is empty.")
    try:
        content = frame.to_json(
            orient="records", force_ascii=False, default_handler=str, date_format="iso", indent=1
        )
        return OwnData(file, content.encode(), "dataframe.json")
    except (ValueError, OverflowError) as error:
        raise InputError(f"Cannot use the {file.path}: {error}") from None


def names_a_file(name: str, root: Path | None) -> bool:
    """As opposed to a dataset of ours. `root` is the workspace."""
    return _is_file(_path(name, root))


def _path(name: str, root: Path | None) -> Path:
    """Relative to the current folder or, failing that, to the workspace."""
    here = locate(name, Path())
    return root / name if root and not _is_file(here) and _is_file(root / name) else here


def _is_file(path: Path) -> bool:
    """True of a pipe too."""
    return path.exists() and not path.is_dir()


def _described(kind: type[OwnFile], entry: dict[str, Any]) -> OwnFile:
    try:
        return kind.model_validate(entry)
    except ValidationError as error:
        raise InputError("\n".join(explain(error, entry, kind))) from None
