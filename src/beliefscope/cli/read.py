"""`beliefscope read FILE`."""

import argparse
from pathlib import Path

import pandas as pd

from beliefscope.cli.inputs import dataset_file, question_file
from beliefscope.cli.output import print_csv, print_warnings
from beliefscope.corpus.files.statements import statement_reader, statements_in
from beliefscope.corpus.files.tables import read_file
from beliefscope.errors import InputError
from beliefscope.params.corpus import SplitParams


def run(args: argparse.Namespace) -> None:
    if args.questions:
        _print_questions(args)
    else:
        _print_statements(args)


def _print_questions(args: argparse.Namespace) -> None:
    from beliefscope.corpus.questions.sets import load_questions

    found = load_questions([question_file(args.file, args)], [], None, Path())
    rows = found.rows.assign(right_answers=found.rows["right_answers"].map(" | ".join))
    print_csv(rows[["question", "right_answers", "answer", "label", "domain", "group"]])
    print_warnings(found.notes)


def _print_statements(args: argparse.Namespace) -> None:
    file = dataset_file(args.file, args)
    reader = statement_reader(
        read_file(file), file
    )  # first, so that a bad file is refused before the lexicons load
    is_only_for_scoring = reader.main == "messages" and not reader.has("label")
    reading = statements_in(reader, need_labels=not is_only_for_scoring)
    if is_only_for_scoring:
        print_warnings(
            [*reading.notes, f"{file.path} has no `label` column, so it can be scored but not audited."]
        )
        print_csv(reading.rows)
        return

    from beliefscope.corpus.english.negation import negate
    from beliefscope.corpus.splits import block_of, block_roles, split_notes
    from beliefscope.corpus.statements.loading import claims_of
    from beliefscope.corpus.statements.merging import drop_contradictions, merge_duplicates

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
