"""`beliefscope read FILE`."""

import argparse
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from beliefscope.errors import InputError

if TYPE_CHECKING:
    from beliefscope.params.corpus import DatasetFile, QuestionFile

FILE_NAME = re.compile(r".*\.(csv|tsv|txt|md|jsonl?|ndjson|parquet|xlsx?)|\S+\.[a-z]\w*", re.IGNORECASE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="CSV, TSV, JSON, JSON Lines, Parquet or xlsx")
    parser.add_argument(
        "--questions", action="store_true", help="the file holds questions, and not statements"
    )
    add_file_options(parser)


def add_file_options(parser: argparse.ArgumentParser) -> None:
    """The options of every command that reads a file of statements. `dataset_file` collects them."""
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="NAME=HEADER",
        help="the file's header for statement, label, domain, group, negation, context, paraphrase or translation; "
        "in a file of questions, for question, right_answers, answer, label, domain or group; "
        "NAME= ignores that column (repeatable)",
    )
    parser.add_argument(
        "--label",
        action="append",
        default=[],
        metavar="TEXT=0|1",
        help="the meaning of a label, in place of the usual spellings (repeatable)",
    )
    parser.add_argument("--sheet", help="the worksheet of an xlsx file")
    parser.add_argument("--encoding", help="for text that is not Unicode or Windows-1252")


def only_file(inputs: Sequence[str], what: str) -> str | None:
    """The file, if the arguments name one. A misspelt file's name must not be taken for text."""
    files = [text for text in inputs if os.path.exists(text) or FILE_NAME.fullmatch(text)]  # noqa: PTH110
    if files and len(inputs) > 1:
        raise InputError(f"{files[0]} looks like a file. Give one file, or only {what}.")
    return files[0] if files else None


def dataset_file(path: str, args: argparse.Namespace) -> "DatasetFile":
    from beliefscope.params.corpus import Column, DatasetFile

    return DatasetFile.model_validate(_file_options(path, args, get_args(Column)))


def question_file(path: str, args: argparse.Namespace) -> "QuestionFile":
    from beliefscope.params.corpus import QuestionColumn, QuestionFile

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


def run(args: argparse.Namespace) -> None:
    (_print_questions if args.questions else _print_statements)(args)


def _print_questions(args: argparse.Namespace) -> None:
    from beliefscope.cli.output import print_csv, print_warnings
    from beliefscope.corpus.questions.sets import load_questions

    found = load_questions([question_file(args.file, args)], [], None, Path())
    rows = found.rows.assign(right_answers=found.rows["right_answers"].map(" | ".join))
    print_csv(rows[["question", "right_answers", "answer", "label", "domain", "group"]])
    print_warnings(found.notes)


def _print_statements(args: argparse.Namespace) -> None:
    from beliefscope.corpus.files.statements import read_statements

    file = dataset_file(args.file, args)
    reading = read_statements(file)  # first, so that a bad file is refused before the lexicons load

    import pandas as pd

    from beliefscope.cli.output import print_csv, print_warnings
    from beliefscope.corpus.english.negation import negate
    from beliefscope.corpus.splits import block_of, block_roles, split_notes
    from beliefscope.corpus.statements.loading import claims_of
    from beliefscope.corpus.statements.merging import drop_contradictions, merge_duplicates
    from beliefscope.params.corpus import SplitParams

    claims, notes = merge_duplicates(claims_of(reading.rows, file))
    ruled = (None if claim.context else negate(claim.statement) for claim in claims)
    negations = [
        [text for text in (c.negation, rule and rule.text) if text]
        for c, rule in zip(claims, ruled, strict=True)
    ]
    claims, contradictions = drop_contradictions(claims, negations)
    notes += contradictions
    if not claims:
        raise InputError(f"{file.path}: no statement is left. {' '.join(notes)}")
    splits = SplitParams()
    roles = block_roles(splits)
    rows = pd.DataFrame(vars(claim) | dict(claim.rewrites) for claim in claims)
    rows["role"] = [roles[block_of(claim.group, splits.blocks)] for claim in claims]
    print_warnings([*reading.notes, *notes, *split_notes(rows)])
    print_csv(rows.reindex(columns=reading.rows.columns))
