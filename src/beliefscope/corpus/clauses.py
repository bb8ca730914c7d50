"""Turning a sentence into a clause that can follow "that", and back."""

import re

import lemminflect


def as_clause(statement: str) -> str | None:
    first = re.split(r"\W", statement)[0]
    common = first.lower() in {"the", "a", "an"} or lemminflect.getAllLemmas(first.lower())
    text = statement.removesuffix(".")
    return text[0].lower() + text[1:] if common and first[1:] == first[1:].lower() else text


def as_sentence(opening: str, clause: str) -> str:
    return f"{opening} {clause}" if clause.endswith(".") else f"{opening} {clause}."
