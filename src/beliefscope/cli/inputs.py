"""The file that a command's arguments name and describe."""

import argparse
import os
import re
from collections.abc import Sequence
from typing import Any, get_args

from beliefscope.errors import InputError
from beliefscope.params.corpus import Column, DatasetFile, QuestionColumn, QuestionFile

FILE_NAME = re.compile(r".*\.(csv|tsv|txt|md|jsonl?|ndjson|parquet|xlsx?)|\S+\.[a-z]\w*", re.IGNORECASE)


def only_file(inputs: Sequence[str], what: str) -> str | None:
    """The file, if the arguments name one. A misspelt file's name must not be taken for text."""
    files = [text for text in inputs if os.path.exists(text) or FILE_NAME.fullmatch(text)]  # noqa: PTH110
    if files and len(inputs) > 1:
        raise InputError(f"{files[0]} looks like a file. Give one file, or only {what}.")
    return files[0] if files else None


def dataset_file(path: str, args: argparse.Namespace) -> DatasetFile:
    return DatasetFile.model_validate(_file_options(path, args, get_args(Column)))


def question_file(path: str, args: argparse.Namespace) -> QuestionFile:
    return QuestionFile.model_validate(_file_options(path, args, get_args(QuestionColumn)))


def _file_options(path: str, args: argparse.Namespace, allowed: Sequence[str]) -> dict[str, Any]:
    if not path.strip():
        raise InputError("The file's name is empty.")
    columns, labels = {}, {}
    for option in args.column:
        name, equals, header = option.partition("=")
        if name not in allowed or not equals:
            raise InputError(f"--column {option}: write NAME=HEADER, with NAME one of {', '.join(allowed)}.")
        columns[name] = header.strip() or None
    for option in args.label:
        text, _, meaning = option.rpartition("=")
        if not text or meaning not in ("0", "1"):
            raise InputError(f"--label {option}: write TEXT=1 for true or TEXT=0 for false.")
        labels[text] = int(meaning)
    options = {
        name: value for name in ("sheet", "encoding") if (value := (getattr(args, name) or "").strip())
    }
    return {"path": path, "columns": columns, "labels": labels, **options}
