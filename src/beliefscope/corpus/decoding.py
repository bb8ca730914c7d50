"""Bytes to text, for the encodings in which people save tables."""

import codecs
import re

from beliefscope.errors import InputError

# UTF-32 first: its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
# What Cyrillic, East Asian, Central European, DOS and old Mac text look like when read as Windows-1252.
_MISREAD = re.compile(r"[\xc0-\xff]{4}|[a-z][‡ˆ‰Š‹ŒŽŸ†ƒÀ-ÖØ-Þ]|[a-z][‚„³¹¤¢£¥][a-z]")
_REMEDY = "Save the file as UTF-8, or name its encoding (`encoding:` in params.yaml, or --encoding)."


def decode(data: bytes, encoding: str | None, source: str) -> tuple[str, list[str]]:
    """The text, with "\\n" for line ends, and a note if the encoding was a guess."""
    known = encoding or _unicode_encoding(data)
    notes = []
    try:
        text = data.decode(known or "utf-8")
    except LookupError:
        raise InputError(f"{source}: there is no encoding {encoding!r}. Try one such as cp1251.") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(known or "utf-8", "replace").count("\n") + 1
        if known:
            raise InputError(f"{source}, row {line}: the text is not valid {known}. {_REMEDY}") from None
        text = data.decode("cp1252", "replace")
        if not data.decode("utf-8", "ignore").isascii() or "\ufffd" in text or _MISREAD.search(text):
            raise InputError(
                f"{source}, row {line}: the encoding is neither plain UTF-8 nor Windows-1252. {_REMEDY}"
            ) from None
        notes.append(f"{source} is not UTF-8, so it was read as Windows-1252. Check its accented letters.")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{source}, row {line}: a NUL byte, so this is not a text file. {_REMEDY}")
    return re.sub(r"\r+\n?", _line_end, text.lstrip("\ufeff").removesuffix("\x1a")), notes


def _line_end(match: re.Match[str]) -> str:
    return "\n" if match[0].endswith("\n") else "\n" * len(match[0])


def _unicode_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero half of each ASCII character.
    even, odd = data[0:200:2], data[1:200:2]
    if odd.count(0) > len(odd) / 2 > even.count(0):
        return "utf-16-le"
    return "utf-16-be" if even.count(0) > len(even) / 2 > odd.count(0) else None
