"""`beliefscope score FILE`, or `beliefscope score STATEMENT...`."""

import argparse
import sys
from pathlib import Path

import pandas as pd

from beliefscope.cli.exports import find_export
from beliefscope.cli.inputs import dataset_file, only_file
from beliefscope.cli.output import print_csv, print_warnings
from beliefscope.corpus.files.statements import read_statements
from beliefscope.corpus.files.texts import read_paragraphs, read_replies
from beliefscope.errors import InputError
from beliefscope.text.context import Statement, statements_of

PROSE, TABLES = (".txt", ".md"), (".json", ".jsonl", ".ndjson", ".parquet", ".csv", ".tsv", ".xlsx")


def run(args: argparse.Namespace) -> None:
    given = _read(args)
    path, model = find_export("probe", args.probe, args.model)

    from beliefscope.exports.detector import Detector

    detector = Detector.load(path, model)
    if isinstance(given, list):
        sentences = [(number, own) for number, text in given for own in detector._sentences(text)]
        rows = detector._judged([own for _, own in sentences], were_split=True)
        rows.insert(0, "row", [number for number, _ in sentences])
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


def _read(args: argparse.Namespace) -> pd.DataFrame | list[tuple[int, Statement]]:
    """Statements, or else numbered texts to be split."""
    if not (path := only_file(args.inputs, "statements")):
        texts = [text.strip() for text in args.inputs]
        return list(enumerate(texts, 1)) if args.sentences else pd.DataFrame({"statement": texts})
    file, suffix = dataset_file(path, args), Path(path).suffix.lower()
    if args.sentences and suffix in PROSE:
        paragraphs, notes = read_paragraphs(file)
        print_warnings(notes)
        return paragraphs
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
