"""From the bytes of a text file to its text."""

import io

import chardet

from beliefscope.errors import InputError

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
_LEGACY = {"cp1252": "Windows-1252", "cp1251": "Windows-1251 (Cyrillic)", "cp932": "Shift JIS (Japanese)"}
_NAME_IT = "name its encoding (`encoding:` in params.yaml, or --encoding)"
_REMEDY = f"Save the file as UTF-8, or {_NAME_IT}."


def decode(data: bytes, encoding: str | None, source: str) -> tuple[str, list[str]]:
    """The text, with "\\n" for line ends, and a note if a legacy encoding was guessed."""
    notes = []
    if not encoding:
        # All the bytes are examined, since the first accent may be in the last row.
        encoding = chardet.detect(
            data,
            include_encodings=["ascii", *_UNICODE, *_LEGACY],
            max_bytes=max(len(data), 1),
            compat_names=False,
            no_match_encoding=None,
        )["encoding"]
        if encoding is None:
            raise InputError(f"{source}: the encoding was not recognised. {_REMEDY}")
        if encoding in _LEGACY:
            notes.append(
                f"{source} was read as {_LEGACY[encoding]}. Check its accented and non-Latin letters. "
                f"If they are wrong, {_NAME_IT}."
            )
    try:
        text = data.decode(encoding)
    except LookupError:
        raise InputError(f"{source}: there is no encoding {encoding!r}. Try one such as cp1251.") from None
    except UnicodeDecodeError as error:
        row = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(f"{source}, row {row}: the text is not valid {encoding}. {_REMEDY}") from None
    # A byte-order mark may open the text, and the end-of-file mark of DOS may close it.
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    if "\0" in text:
        row = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{source}, row {row}: a NUL byte, so this is not a text file. {_REMEDY}")
    return text, notes
