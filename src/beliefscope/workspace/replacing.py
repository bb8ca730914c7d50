"""Move a finished draft's files into the workspace, so that neither earlier results nor the user's files are lost."""

import filecmp
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from beliefscope.workspace.files import link_or_copy, read_json, write_bytes, write_json, write_whole
from beliefscope.workspace.layout import Workspace

PLAN = "replacing.json"  # in a draft, from the moment that it starts to replace the workspace's files


def replace_files(workspace: Workspace, written: Iterable[str], removed: Iterable[str]) -> None:
    """Takes the files `written` from the draft. If this is cut short, `finish_replacing` completes it later."""
    plan = {"written": list(written), "removed": list(removed)}
    write_whole(workspace.draft.top / PLAN, lambda partial: write_json(partial, plan))
    try:
        finish_replacing(workspace)
    except KeyboardInterrupt:  # it takes only a moment, and half of it would leave the results mixed
        finish_replacing(workspace)
        raise


def finish_replacing(workspace: Workspace) -> None:
    """The caller holds the lock."""
    if not (path := workspace.draft.top / PLAN).is_file():
        return
    plan = read_json(path)
    for name in plan["removed"]:
        workspace.path(name).unlink(missing_ok=True)
        with suppress(OSError):  # unless the folder holds more
            workspace.path(name).parent.rmdir()
    for name in plan["written"]:
        link_or_copy(workspace.draft.path(name), workspace.path(name))
    path.unlink()
    shutil.rmtree(workspace.draft.top)


def set_results_aside(workspace: Workspace) -> Path:
    """Makes a folder under previous/ that `Results.load` can open. The large files are hard links, and so cost no space."""
    numbers = [int(path.name) for path in workspace.previous.glob("*") if path.name.isdigit()]
    folder, partial = workspace.previous / str(max(numbers, default=0) + 1), workspace.previous / "partial"
    shutil.rmtree(partial, ignore_errors=True)
    write_bytes(workspace.previous / ".gitignore", b"*\n")
    for name in workspace.files(["reports", "plugins", "params.yaml"]):
        if (path := workspace.path(name)).is_relative_to(workspace.kept):
            continue
        if path.suffix in (".parquet", ".safetensors", ".png", ".html"):
            link_or_copy(path, partial / name)
        else:  # people edit text in place, which would change both links
            write_bytes(partial / name, path.read_bytes())
    return partial.rename(folder)


def keep(workspace: Workspace, name: str) -> None:
    """Copies a file under reports/ to reports/kept/, unless it is there already."""
    source, first = workspace.path(name), workspace.kept / name.removeprefix("reports/")
    for copy in (first.with_stem(f"{first.stem}-{n}") if n > 1 else first for n in count(1)):
        if not copy.exists():
            write_whole(copy, lambda partial: shutil.copyfile(source, partial))
            print(f"You wrote or edited {name}, where a stage writes. It is kept as {copy}.", file=sys.stderr)
        if filecmp.cmp(source, copy, shallow=False):
            return
