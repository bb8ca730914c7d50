"""The files of a model's folder, and their hash."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from beliefscope.errors import InputError

MODEL_FILES = {".safetensors", ".bin", ".json", ".model", ".txt", ".jinja", ".tiktoken"}
LFS_POINTER = b"version https://git-lfs"
REMEMBERED_BYTES = 2**20  # a smaller file is hashed each time
SETTLED_SECONDS = 2  # a file that changed more lately could change again within its clock's resolution


def model_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if path.is_file() and path.suffix in MODEL_FILES]


def folder_revision(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in model_files(folder):
        digest.update(path.name.encode() + _file_digest(path))
    return f"sha256:{digest.hexdigest()}"


def lfs_pointers(folder: Path) -> list[str]:
    """The files that git has checked out as stand-ins for their content."""
    small = (path for path in model_files(folder) if path.stat().st_size < 1024)
    return [path.name for path in small if path.read_bytes().startswith(LFS_POINTER)]


def cache_folder() -> Path:
    from platformdirs import user_cache_path  # a machine that only runs the engine may not have it

    return user_cache_path("beliefscope")


def _file_digest(path: Path) -> bytes:
    """Hashing gigabytes is slow, so the result is remembered until the file is touched.

    The key holds the time of the inode's last change, which a copy that preserves timestamps cannot set back.
    """
    state = path.stat()
    key = (path.resolve(), state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns)
    note = cache_folder() / "hashes" / hashlib.sha256(repr(key).encode()).hexdigest()
    with suppress(OSError):
        if len(known := note.read_bytes()) == hashlib.sha256().digest_size:
            return known
    settled = time.time() - state.st_ctime >= SETTLED_SECONDS
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if settled and state.st_size >= REMEMBERED_BYTES:
        with suppress(OSError):  # the cache may be read-only
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_bytes(digest)
    return digest
