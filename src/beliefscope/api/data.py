"""The `data` and `questions` of `audit`, as entries of params.yaml. The user's own data is copied into the workspace."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from os import PathLike
from pathlib import Path, PurePath
from typing import Any, Self

import pandas as pd
from pydantic import ValidationError

from beliefscope.corpus.files.copying import copy_notes, is_read_whole, json_lines
from beliefscope.corpus.files.frames import as_frame
from beliefscope.corpus.files.options import parse_options
from beliefscope.corpus.files.questions import parse_questions
from beliefscope.corpus.files.statements import Reading, parse_statements
from beliefscope.corpus.files.tables import locate, read_bytes
from beliefscope.corpus.files.transcripts import parse_requests, parse_transcripts
from beliefscope.corpus.statements.loading import dataset_name
from beliefscope.errors import InputError
from beliefscope.params.corpus import ChatFile, DatasetFile, OptionFile, OwnFile, QuestionFile, TranscriptFile
from beliefscope.params.faults import explain
from beliefscope.probes.descriptions import describe
from beliefscope.workspace.files import write_bytes
from beliefscope.workspace.layout import Workspace

PARSERS: dict[type[OwnFile], Callable[..., Reading]] = {
    DatasetFile: parse_statements,
    QuestionFile: parse_questions,
    TranscriptFile: parse_transcripts,
    ChatFile: parse_requests,
    OptionFile: parse_options,
}


@dataclass(frozen=True)
class OwnData:
    file: OwnFile  # as the user named it
    path: Path  # for a DataFrame, only a name for its copy
    content: bytes
    reading: Reading


def read_data(
    data: Any,
    columns: Mapping[str, str] | None,
    labels: Mapping[Any, int | str] | None,
    root: Path | None,
    kind: type[OwnFile] = DatasetFile,
    frame_name: str = "DataFrame",
) -> list[Any]:
    """Names of datasets, and the user's own data. That is read at once, so that a bad file is refused first."""
    described = partial(_described, kind)
    options = {}
    for key, mapping in (("columns", columns), ("labels", labels)):
        if mapping is not None and not isinstance(mapping, Mapping):
            raise InputError(f"{key} is {mapping!r}; allowed: a dict.")
        if mapping:
            options[key] = describe(dict(mapping))
    entries = ["facts"] if data is None else list(data) if isinstance(data, list | tuple) else [data]
    found: list[Any] = []
    for place, entry in enumerate(entries, 1):
        if (frame := as_frame(entry)) is not None:
            name = frame_name if len(entries) == 1 else f"{frame_name} {place}"
            found.append(_from_frame(frame, described({"path": name, "encoding": "utf-8", **options})))
        elif isinstance(entry, Mapping):
            given = {
                key: str(value) if isinstance(value, PathLike) else value for key, value in entry.items()
            }
            is_ours = kind is TranscriptFile and not names_a_file(str(given.get("path")), root)
            found.append(given if is_ours else _from_file(described(options | given), root))
        elif isinstance(entry, PathLike) or (isinstance(entry, str) and names_a_file(entry, root)):
            found.append(_from_file(described({"path": str(entry), **options}), root))
        elif isinstance(entry, str):
            found.append(entry)
        else:
            raise InputError(
                f"data holds a {type(entry).__name__}; allowed: DataFrames, Hugging Face Datasets, "
                "files and names of datasets."
            )
    if options and not any(isinstance(entry, OwnData) for entry in found):
        raise InputError(
            f"{' and '.join(options)} describe data of your own, and {found} names no file that exists."
        )
    return found


def has_own_data(data: Any, root: Path | None) -> bool:
    entries = [] if data is None else data if isinstance(data, list | tuple) else [data]
    return any(not isinstance(entry, str) or names_a_file(entry, root) for entry in entries)


class Copies:
    """The user's data in the workspace's data/, where DVC sees it. If the run fails, the new copies are removed."""

    def __init__(self, workspace: Workspace) -> None:
        self._root, self._new = workspace.root, list[Path]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        for path in self._new if failure else ():
            path.unlink(missing_ok=True)

    def entries(self, datasets: Sequence[Any]) -> list[Any]:
        """For params.yaml. Each keeps the original's name and domain."""
        return [self._entry(entry) if isinstance(entry, OwnData) else entry for entry in datasets]

    def _entry(self, data: OwnData) -> dict[str, Any]:
        file, folder = data.file, self._root / "data"
        entry = file.model_dump(exclude_defaults=True)
        if data.path.is_file() and data.path.parent.resolve().is_relative_to(folder.resolve()):
            copy = folder / data.path.parent.resolve().relative_to(folder.resolve()) / data.path.name
        elif is_read_whole(data.reading):
            copy = self._written(folder / data.path.name, data.content)
        else:
            copy = self._written(folder / f"{data.path.stem}.jsonl", json_lines(data.reading))
            entry = file.model_dump(exclude={"sheet"}, exclude_defaults=True) | {"encoding": "utf-8"}
            for note in copy_notes(data.reading, file.path):
                print(f"warning: {note}", file=sys.stderr)
        return entry | {
            "path": copy.relative_to(self._root).as_posix(),
            "name": dataset_name(file),
            "domain": file.domain or file.name or PurePath(file.path).stem,
        }

    def _written(self, first: Path, content: bytes) -> Path:
        """A different file of the same name is never replaced."""
        numbered = (first.with_stem(f"{first.stem}-{n}") if n > 1 else first for n in count(1))
        copy = next(
            path
            for path in numbered
            if not path.exists() or (path.is_file() and path.read_bytes() == content)
        )
        if not copy.exists():
            self._new.append(write_bytes(copy, content))
        return copy


def _from_file(file: OwnFile, root: Path | None) -> OwnData:
    path = _path(file.path, root)
    if path != locate(file.path, Path()):
        print(f"warning: {file.path} is not in the current folder, so {path} is read.", file=sys.stderr)
    return _parsed(file, path, read_bytes(path, file.path))


def _parsed(file: OwnFile, path: Path, content: bytes) -> OwnData:
    return OwnData(file, path, content, PARSERS[type(file)](content, file))


def _from_frame(frame: pd.DataFrame, file: OwnFile) -> OwnData:
    """As JSON, which unlike Parquet takes columns of mixed types. Rows are numbered by position, from 1."""
    if frame.empty:
        raise InputError(f"The {file.path} is empty.")
    try:
        content = frame.to_json(
            orient="records", force_ascii=False, default_handler=str, date_format="iso", indent=1
        ).encode()
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"Cannot use the {file.path}: {error}") from None
    return _parsed(file, Path("/dataframe"), content)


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
