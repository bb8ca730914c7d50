"""One run at a time in a workspace."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from beliefscope.errors import InputError
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.replacing import finish_replacing


class Busy(InputError):
    """Another run holds the workspace."""


@contextmanager
def locked(workspace: Workspace, seconds: float = 0) -> Iterator[None]:
    """For a run that has the whole workspace. The operating system releases the lock of one that is killed."""
    with _holding(workspace, workspace.scratch / "lock", seconds):
        for path in workspace.scratch.glob("stages/*.lock"):
            with _holding(workspace, path, seconds):
                pass
        yield


@contextmanager
def locked_for_stage(workspace: Workspace, stage: str, seconds: float) -> Iterator[None]:
    """DVC may run several stages at once. So each holds a lock of its own, which only `locked` waits for."""
    path = workspace.scratch / "stages" / f"{hashlib.sha256(stage.encode()).hexdigest()[:16]}.lock"
    with ExitStack() as stack:
        with _holding(workspace, workspace.scratch / "lock", seconds):
            finish_replacing(workspace)
            stack.enter_context(_holding(workspace, path, seconds))
        yield


@contextmanager
def _holding(workspace: Workspace, path: Path, seconds: float) -> Iterator[None]:
    try:
        lock = FileLock(path).acquire(timeout=seconds)
    except Timeout:
        raise Busy(
            f"Another run is using {workspace.root.resolve()}. Wait for it to end, or use another folder: "
            "--out on the command line, or `folder` in Python."
        ) from None
    with lock:
        yield
