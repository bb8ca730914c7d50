"""`beliefscope ask FILE`, or `beliefscope ask QUESTION...`."""

import argparse
import sys

import pandas as pd

from beliefscope.cli.exports import find_export
from beliefscope.cli.inputs import only_file, question_file
from beliefscope.cli.output import print_csv, print_warnings
from beliefscope.corpus.files.questions import parse_questions
from beliefscope.corpus.files.tables import read_file
from beliefscope.corpus.questions.marking import mark, non_answer
from beliefscope.corpus.questions.outcomes import EMPTY, LABELS, REFUSAL
from beliefscope.errors import InputError


def run(args: argparse.Namespace) -> None:
    given = _read(args)
    path, model = find_export("checker", args.checker, args.model)

    from beliefscope.exports.checker import AnswerChecker

    checker, needs_answer = AnswerChecker.load(path, model), given["answer"].isna()
    parts = []
    if len(own := given[needs_answer]):
        parts.append(checker.ask(own["question"]).set_axis(own.index))
    if len(own := given[~needs_answer]):
        parts.append(checker.score(own["question"], own["answer"]).set_axis(own.index))
    rows = _marked(pd.concat(parts).sort_index().join(given.drop(columns=["question", "answer"])))
    print_csv(rows)
    if "label" in rows:
        _summarise(rows)


def _summarise(rows: pd.DataFrame) -> None:
    """A refusal or an empty answer counts as not right. Any other answer without a label counts as neither."""
    is_known = rows["label"].notna() | rows["answer"].map(non_answer).isin((REFUSAL, EMPTY))
    if len(known := rows[is_known]):
        is_right, is_answered = known["label"].fillna(0) == 1, ~known["abstain"]
        print(
            f"{is_right.sum()} of {len(known)} marked answer(s) are right. The checker stands by {is_answered.sum()}, "
            f"of which {(is_answered & ~is_right).sum()} are wrong.",
            file=sys.stderr,
        )
    if not is_known.all():
        print(
            f"{(~is_known).sum()} answer(s) have no mark, and count as neither right nor wrong. The checker stands by "
            f"{(~is_known & ~rows['abstain']).sum()} of them.",
            file=sys.stderr,
        )


def _read(args: argparse.Namespace) -> pd.DataFrame:
    """A table of `question` and `answer`. The answer is missing where the model is to give its own."""
    if path := only_file(args.inputs, "questions"):
        if args.answer:
            raise InputError("--answer goes with questions as arguments. In a file, add the column `answer`.")
        file = question_file(path, args)
        reading = parse_questions(read_file(file), file, need_marks=False)
        print_warnings(reading.notes)
        if "answer" not in reading.rows:
            return reading.rows.assign(answer=None)
        if not {"right_answers", "label"} & {*reading.rows}:
            print(
                "Scoring the answers in the file. If they are the right ones, add --column right_answers=answer.",
                file=sys.stderr,
            )
        return reading.rows
    if args.answer and len(args.inputs) not in (1, len(args.answer)):
        raise InputError(
            f"There are {len(args.inputs)} questions and {len(args.answer)} --answer; each needs one."
        )
    questions = args.inputs * len(args.answer) if args.answer and len(args.inputs) == 1 else args.inputs
    return pd.DataFrame({"question": questions, "answer": args.answer})


def _marked(rows: pd.DataFrame) -> pd.DataFrame:
    """Fills in `label` from the right answers, if the file has any."""
    if "right_answers" not in rows:
        return rows
    marks = pd.Series(
        [
            LABELS.get(mark(row.question, row.answer, row.right_answers)) if row.right_answers else None
            for row in rows.itertuples()
        ],
        dtype="Int64",
    )
    joined = rows["right_answers"].map(lambda own: " | ".join(own or ()))
    return rows.assign(right_answers=joined, label=rows["label"].fillna(marks) if "label" in rows else marks)
