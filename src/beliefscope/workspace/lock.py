"""One run at a time in a workspace."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from beliefscope.errors import InputError
from beliefscope.workspace.layout import Workspace


class Busy(InputError):
    """Another run holds the workspace."""


@contextmanager
def locked(workspace: Workspace, seconds: float = 0) -> Iterator[None]:
    """The operating system releases the lock of a run that is killed."""
    lock = FileLock(workspace.scratch / "lock")
    try:
        lock.acquire(timeout=seconds)
    except Timeout:
        raise Busy(
            f"Another run is using {workspace.root.resolve()}. Wait for it to end, or use another folder: "
            "--out on the command line, or `folder` in Python."
        ) from None
    try:
        yield
    finally:
        lock.release()
