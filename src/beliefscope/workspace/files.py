"""Writing and reading files. Every table and JSON file of results carries a format version."""

import errno
import json
import math
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from beliefscope.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1


def write_table(path: Path, table: "pd.DataFrame") -> None:
    table = table.reset_index(drop=True).rename_axis(columns=None)
    table.attrs = {"format_version": FORMAT_VERSION}
    fresh(path)
    table.to_parquet(path, index=False)


def read_table(path: Path) -> "pd.DataFrame":
    import pandas as pd  # `verify` runs on every `dvc repro`, and reads no table

    table = pd.read_parquet(existing(path))
    if (version := table.attrs.pop("format_version", None)) != FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}. Upgrade beliefscope to read it.")
    return table


def write_json(path: Path, content: Any) -> None:
    text = json.dumps(plain_json(content), indent=2, ensure_ascii=False, allow_nan=False)
    fresh(path).write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(existing(path).read_text(encoding="utf-8"))


def fresh(path: Path) -> Path:
    """Makes way for a new file. The old one is unlinked, since writing through a link corrupts DVC's cache."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path


def write_whole(path: Path, write: Callable[[Path], object]) -> Path:
    """`write` fills a partial file, which then becomes `path`. If another run removes it first, it is written again."""
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{uuid.uuid4().hex}.partial")
        try:
            write(partial)
            with suppress(FileNotFoundError):
                return partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> Path:
    """All of it or none, even if the disk fills."""
    return write_whole(path, lambda partial: partial.write_bytes(content))


def link_or_copy(source: Path, target: Path) -> None:
    """Replaces any earlier `target` in one step."""

    def write(partial: Path) -> None:
        try:
            os.link(source, partial)
        except OSError:  # the file system has no hard links, or the target is on another
            shutil.copyfile(source, partial)

    write_whole(target, write)


def existing(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} is missing. Run `dvc pull`, or `dvc repro` to compute it.")
    return path


def plain_json(value: Any) -> Any:
    """Turns NumPy's numbers into Python's, and NaN into None."""
    if isinstance(value, dict):
        return {key: plain_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_json(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def full_disk_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError("The disk is full. Free some space and run again; finished work is kept.") from None


def free_backup_name(path: Path) -> Path:
    """The first of `<path>.1.bak`, `<path>.2.bak` and so on that does not exist."""
    names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    return next(name for name in names if not name.exists())
