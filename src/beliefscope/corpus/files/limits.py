"""How large a user's file may be."""

from beliefscope.errors import InputError

MAX_BYTES = 200_000_000
MAX_ROWS = 2_000_000
TOO_DEEP = "lists or objects are nested too deeply to be read"


def check_size(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{source} holds more than the limit of {MAX_BYTES // 10**6} MB. Use a sample of it."
        )


def check_rows(count: int, source: str) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{source} holds more than the limit of {MAX_ROWS:,} rows. Use a sample of it.")
