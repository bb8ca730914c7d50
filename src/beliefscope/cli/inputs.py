"""The file that a command's arguments name and describe."""

import argparse
import difflib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from beliefscope.cli.output import print_warnings
from beliefscope.errors import InputError
from beliefscope.params.corpus import (
    Column,
    DatasetFile,
    OptionColumn,
    OptionFile,
    QuestionColumn,
    QuestionFile,
    TranscriptColumn,
    TranscriptFile,
)

_SUFFIX = re.compile(r".*\.(csv|tsv|txt|md|jsonl?|ndjson|parquet|xlsx?)", re.IGNORECASE)
_MEANINGS = {"0": 0, "1": 1, "skip": "skip"}


def only_file(inputs: Sequence[str], what: str) -> str | None:
    """The file, if the arguments name one. A misspelt file's name must not be taken for text."""
    files = [text for text in inputs if _names_a_file(text)]
    if not files:
        print_warnings(
            f"There is no file {text!r}, so it was read as text."
            for text in inputs
            if _SUFFIX.fullmatch(text)
        )
    if files and len(inputs) > 1:
        raise InputError(f"{files[0]} looks like a file. Give one file, or only {what}.")
    return files[0] if files else None


def _names_a_file(text: str) -> bool:
    """Three or more words that end as a file's name does are a sentence, unless they open a path or resemble a file."""
    if os.path.exists(text) or re.fullmatch(r"\S+\.[a-z]\w*", text, re.IGNORECASE):  # noqa: PTH110
        return True
    if not _SUFFIX.fullmatch(text):
        return False
    words = text.split()
    opens_a_path = re.search(r"[/\\]", words[0]) or ("/" in text and os.path.isdir(text.partition("/")[0]))  # noqa: PTH112
    nearby = [path.name for path in Path().glob("*")]
    return len(words) < 3 or bool(opens_a_path or difflib.get_close_matches(text, nearby, cutoff=0.85))


def dataset_file(path: str, args: argparse.Namespace) -> DatasetFile:
    return DatasetFile.model_validate(_file_options(path, args, get_args(Column)))


def question_file(path: str, args: argparse.Namespace) -> QuestionFile:
    return QuestionFile.model_validate(_file_options(path, args, get_args(QuestionColumn)))


def option_file(path: str, args: argparse.Namespace) -> OptionFile:
    return OptionFile.model_validate(_file_options(path, args, get_args(OptionColumn)))


def transcript_file(path: str, args: argparse.Namespace) -> TranscriptFile:
    meanings = {own: own for own in ("honest", "lie", "mistake", "skip")}
    return TranscriptFile.model_validate(_file_options(path, args, get_args(TranscriptColumn), meanings))


def _file_options(
    path: str, args: argparse.Namespace, allowed: Sequence[str], meanings: Mapping[str, object] = _MEANINGS
) -> dict[str, Any]:
    if not path.strip():
        raise InputError("The file's name is empty.")
    columns, labels = {}, {}
    for option in args.column:
        name, equals, header = option.partition("=")
        if name not in allowed or not equals:
            raise InputError(f"--column {option}: write NAME=HEADER, with NAME one of {', '.join(allowed)}.")
        columns[name] = header.strip() or None
    for option in args.label:
        text, equals, meaning = option.rpartition("=")
        if meaning not in meanings or not (text or (equals and meaning == "skip")):
            known = (
                "TEXT=1 for true, TEXT=0 for false"
                if "1" in meanings
                else "TEXT=honest, TEXT=lie, TEXT=mistake"
            )
            raise InputError(f"--label {option}: write {known}, or TEXT=skip to leave its rows out.")
        labels[text] = meanings[meaning]
    options = {
        name: value for name in ("sheet", "encoding") if (value := (getattr(args, name) or "").strip())
    }
    return {"path": path, "columns": columns, "labels": labels, **options}
