"""The line of progress under DVC. Each stage is a process of its own, so a model's `Progress` is kept in a file."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from beliefscope.pipeline.call import StageCall
from beliefscope.progress import Progress
from beliefscope.workspace.files import write_bytes
from beliefscope.workspace.layout import Workspace


def keep(model: str, progress: Progress, sayings: Mapping[str, str]) -> None:
    write_bytes(_file(model), json.dumps({"progress": asdict(progress), "sayings": dict(sayings)}).encode())


@contextmanager
def shown(call: StageCall) -> Iterator[StageCall]:
    """Announces the stage, if `extract` found it to be pending and it has not run since."""
    kept = json.loads(path.read_bytes()) if (path := _file(call.model)).is_file() else None
    if not kept or call.stage not in kept["progress"]["pending"]:
        yield call
        return
    with Progress(**kept["progress"]) as progress:
        progress.start(call.stage, kept["sayings"][call.stage])
        yield call
    keep(call.model, progress, kept["sayings"])


def forget(call: StageCall) -> None:
    """At the end of a run, since DVC may have skipped a step that was expected."""
    for model in call.params.models:
        _file(model).unlink(missing_ok=True)


def _file(model: str) -> Path:
    """In the workspace that DVC is running in, and so apart for each queued experiment."""
    return Workspace().scratch / f"progress/{hashlib.sha256(model.encode()).hexdigest()[:16]}.json"
