"""`beliefscope score FILE`, or `beliefscope score STATEMENT...`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from beliefscope.cli.exports import find_export
from beliefscope.cli.inputs import dataset_file, only_file
from beliefscope.cli.output import print_csv, print_warnings
from beliefscope.corpus.files.decoding import decode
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


def run(args: argparse.Namespace) -> None:
    given = _read(args)
    path, model = find_export("probe", args.probe, args.model)

    from beliefscope.exports.detector import Detector

    detector = Detector.load(path, model)
    if isinstance(given, list):
        rows = _checked(detector, given)
    else:
        rows = given.join(detector.score(given).drop(columns="statement"))
    print_csv(rows)
    if len(reasons := rows.loc[rows["reason"] != "", "reason"].value_counts()):
        counts = ", ".join(f"{reason}: {count}" for reason, count in reasons.items())
        print_warnings(
            [f"{reasons.sum()} of {len(rows)} statement(s) are flagged ({counts}): distrust their p_true."]
        )
    if "label" in rows and len(labelled := rows.dropna(subset="label")):
        from beliefscope.probes.calibration import brier, calibration_error

        p, y = labelled["p_true"].to_numpy(), labelled["label"].to_numpy(dtype=int)
        print(
            f"{len(y)} labelled statement(s): accuracy {((p > 0.5) == y).mean():.3f} ({y.mean():.0%} are true), "
            f"Brier score {brier(p, y):.3f}, calibration error {calibration_error(p, y):.3f}",
            file=sys.stderr,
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
    rows = detector._with_doubts(detector._checked(passages, prompts))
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


def _read(args: argparse.Namespace) -> pd.DataFrame | list[tuple[int, Statement]]:
    """Statements, or else numbered texts to be split."""
    if not (path := only_file(args.inputs, "statements")):
        texts = [text.strip() for text in args.inputs]
        return list(enumerate(texts, 1)) if args.sentences else pd.DataFrame({"statement": texts})
    file, suffix = dataset_file(path, args), Path(path).suffix.lower()
    if args.sentences and suffix in PROSE:
        return _paragraphs(file)
    if suffix in TABLES and (replies := read_replies(file)):
        return replies
    try:
        reading = read_statements(file, need_labels=False)
    except InputError as error:
        hint = " If it is prose, add --sentences." if suffix in PROSE else ""
        raise InputError(f"{error}{hint}") from None
    print_warnings(reading.notes)
    if args.sentences:
        return list(zip(reading.row_numbers, statements_of(reading.rows), strict=True))
    return reading.rows
