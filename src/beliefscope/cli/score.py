"""`beliefscope score FILE`, or `beliefscope score STATEMENT...`."""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from beliefscope.cli import score_lies
from beliefscope.cli.exports import find_export
from beliefscope.cli.inputs import dataset_file, only_file
from beliefscope.cli.output import print_csv, print_warnings
from beliefscope.corpus.files.decoding import decode
from beliefscope.corpus.files.other_columns import other_columns
from beliefscope.corpus.files.records import IGNORED
from beliefscope.corpus.files.statements import read_statements
from beliefscope.corpus.files.tables import read_file
from beliefscope.corpus.files.texts import read_replies
from beliefscope.errors import InputError
from beliefscope.params.corpus import DatasetFile
from beliefscope.text.context import Statement, statements_of
from beliefscope.text.reasoning import without_reasoning

if TYPE_CHECKING:
    from beliefscope.exports.detector import Detector

PROSE, TABLES = (".txt", ".md"), (".json", ".jsonl", ".ndjson", ".parquet", ".csv", ".tsv", ".xlsx")
OURS = ("row", "statement", "context", "p_true", "logit", "reason")  # columns of the output


@dataclass(frozen=True)
class Given:
    rows: (
        pd.DataFrame
    )  # what is printed beside the scores: a row for each statement, or for each text by its number
    texts: list[tuple[int, Statement]] | None = None  # numbered, if they are to be split into sentences


def run(args: argparse.Namespace) -> None:
    if args.lies or args.monitor:
        return score_lies.run(args)
    given = _read(args)
    path, model = find_export("probe", args.probe, args.model)

    from beliefscope.exports.detector import Detector

    detector = Detector.load(path, model)
    if given.texts is None:
        rows = given.rows.join(detector.score(given.rows).drop(columns="statement"))
    else:
        rows = _checked(detector, given.texts)
        rows = rows[["row"]].join(given.rows, on="row").join(rows.drop(columns="row"))
    print_csv(rows.round({"p_true": 3, "logit": 3}))
    print(*_summary(rows, has_labels=given.texts is None and "label" in rows), sep="\n", file=sys.stderr)


def _summary(rows: pd.DataFrame, has_labels: bool) -> Iterator[str]:
    is_judged = rows["reason"] == ""
    others = ", ".join(
        f"{reason}: {count}" for reason, count in rows.loc[~is_judged, "reason"].value_counts().items()
    )
    yield f"Judged {is_judged.sum()} of {len(rows)} statement(s)" + (
        f"; the others are {others}." if others else "."
    )
    if not has_labels:
        return
    from beliefscope.probes.calibration import brier, calibration_error

    for name, chosen in (("Judged", is_judged), ("Judged or unsure", rows["p_true"].notna())):
        own = rows[chosen & rows["label"].notna()]
        if len(own) and (name == "Judged" or not chosen.equals(is_judged)):
            p, y = own["p_true"].to_numpy(), own["label"].to_numpy(dtype=int)
            yield (
                f"{name}, with a label: {len(y)} ({y.mean():.0%} are true). Accuracy {((p > 0.5) == y).mean():.3f}, "
                f"Brier score {brier(p, y):.3f}, calibration error {calibration_error(p, y):.3f}."
            )


def _checked(detector: "Detector", texts: list[tuple[int, Statement]]) -> pd.DataFrame:
    """A row for each sentence. Every text is tokenised, and perhaps refused, before any goes through the model."""
    from beliefscope.exports.detector import NO_SENTENCE

    numbers, passages, prompts, without_prose = [], [], [], []
    for number, text in texts:
        try:
            if (passage := detector._passage(text)).spans:
                prompts.append(detector._prompts(passage))
                passages.append(passage)
                numbers += [number] * len(passage.spans)
            else:
                without_prose.append(number)
        except InputError as error:
            raise InputError(f"Row {number}: {error}") from None
    if not passages:
        raise InputError(NO_SENTENCE)
    if without_prose:
        print_warnings(
            [
                f"{len(without_prose)} of {len(texts)} text(s) hold only code, tables or headings, and are not "
                f"scored, first row {without_prose[0]}."
            ]
        )
    detector._warn()
    rows = detector._checked(passages, prompts)
    rows.insert(0, "row", numbers)
    return rows


def _paragraphs(file: DatasetFile) -> list[tuple[int, Statement]]:
    """Numbered from 1. The file is parsed whole, since code and reasoning may hold blank lines."""
    from beliefscope.corpus.english.markdown import paragraphs

    text, notes = decode(read_file(file), file.encoding, file.path)
    print_warnings(notes)
    if (said := without_reasoning(text)) is None:
        raise InputError(
            f"{file.path} opens reasoning, as with <think>, and never closes it. Close or remove it."
        )
    if not (found := paragraphs(said)):
        raise InputError(f"{file.path} is empty{' but for its reasoning' if text.strip() else ''}.")
    return list(enumerate(found, 1))


def _read(args: argparse.Namespace) -> Given:
    if not (path := only_file(args.inputs, "statements")):
        texts = [text.strip() for text in args.inputs]
        return (
            Given(pd.DataFrame(), list(enumerate(texts, 1)))
            if args.sentences
            else Given(pd.DataFrame({"statement": texts}))
        )
    file, suffix = dataset_file(path, args), Path(path).suffix.lower()
    if args.sentences and suffix in PROSE:
        return Given(pd.DataFrame(), _paragraphs(file))
    replies = read_replies(file) if suffix in TABLES else None
    try:
        reading = replies or read_statements(file, need_labels=False)
    except InputError as error:
        hint = " If it is prose, add --sentences." if suffix in PROSE else ""
        raise InputError(f"{error}{hint}") from None
    print_warnings(note for note in reading.notes if not note.startswith(f"{file.path}: {IGNORED}"))
    if not replies and not args.sentences:
        others = other_columns(reading, taken=[*OURS, "label", *reading.rows])
        return Given(reading.rows.join(others.reset_index(drop=True)))
    # A label is of the whole text, and so is passed on like any other column.
    known = reading.rows.drop(columns=["statement", "context", "messages"], errors="ignore").set_axis(
        reading.row_numbers
    )
    statements = reading.rows["messages"] if replies else statements_of(reading.rows)
    others = other_columns(reading, taken=[*OURS, *known])
    return Given(known.join(others), list(zip(reading.row_numbers, statements, strict=True)))
