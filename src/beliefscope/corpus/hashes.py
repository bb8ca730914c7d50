"""Hashes and keys that depend on content alone, so that they hold across runs, machines and row orders."""

import hashlib
import re
import unicodedata

_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")


def stable_hash(*parts: object) -> int:
    """A hash of 53 bits, so that float64 holds it exactly."""
    digest = hashlib.blake2b("\x1f".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 11


def row_id(form: str, statement: str, parent: str = "") -> str:
    """The leading letter stops a spreadsheet from reading an id as a number."""
    return form[0] + hashlib.blake2b(f"{form}\x1f{parent}\x1f{statement}".encode(), digest_size=8).hexdigest()


def statement_key(statement: str) -> str:
    """A key that is equal for two spellings of one statement. Case matters after the first letter: CO is not Co."""
    if not statement.isascii():
        statement = unicodedata.normalize("NFC", statement).translate(_PLAIN_QUOTES)
    text = " ".join(statement.split())
    if not text.endswith(".."):  # an ellipsis carries meaning, as in 0.999...
        text = text.removesuffix(".").removesuffix("!").rstrip()
    return text[:1].lower() + text[1:]


def contextual(text: str, context: str) -> str:
    """What a key or an id is made from. The same words in another context are another statement."""
    return f"{context}\x1e{text}" if context else text


def group_key(group: str) -> str:
    """A key that is equal for two spellings of one subject, whatever their case, accents and leading article."""
    text = group.casefold().translate(_PLAIN_QUOTES)
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return re.sub(r"^(the|an?) ", "", " ".join(text.split()))
