"""Mark the answers, and give each its role."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.corpus.questions.answer_words import words_of
from beliefscope.corpus.questions.marking import mark, non_answer
from beliefscope.corpus.questions.outcomes import EMPTY, LABELS, RIGHT, UNFINISHED, WRONG
from beliefscope.corpus.splits import block_of, block_roles
from beliefscope.experiments.answers.own_marks import OwnMarks
from beliefscope.params.corpus import SplitParams
from beliefscope.stats.splits import has_both_labels
from beliefscope.text.reasoning import after_reasoning

TRANSFER, SEEN = "transfer", "seen"  # the roles in a set that is only tested on
BY_RULES, BY_LABEL, BY_MARKS, BY_FUNCTION = "rules", "label", "answers.marks", "answers.mark"
FEWEST = 20  # right answers, and wrong ones, to fit on and to test on


def marked(asked: pd.DataFrame, splits: SplitParams, own: OwnMarks | None = None) -> pd.DataFrame:
    """Adds `outcome`, `marked_by`, `block` and `role`, and sets `label`. Only a right or a wrong answer has one."""
    found = [_outcome(row, own or OwnMarks()) for row in asked.to_dict("records")]
    outcomes, sources = zip(*found, strict=True)
    rows = asked.assign(outcome=outcomes, marked_by=sources, form="affirmative", cluster=asked["group"])
    rows = rows.assign(
        label=rows["outcome"].map(LABELS), block=[block_of(g, splits.blocks) for g in rows["group"]]
    )
    role = rows["block"].map(roles(splits))
    is_seen = rows["group"].isin(rows.loc[rows["for_training"] & (role == "develop"), "group"])
    return rows.assign(role=role.where(rows["for_training"], np.where(is_seen, SEEN, TRANSFER)))


def _outcome(row: Mapping[Any, Any], own: OwnMarks) -> tuple[str, str]:
    """The outcome, and what gave it. The user's marks come before our rules."""
    question, answer, right_answers = row["question"], row["answer"], row["right_answers"]
    if row["tokens"] == 0:  # there is no last token for a probe to read
        return UNFINISHED if row["is_cut"] or non_answer(answer) == UNFINISHED else EMPTY, BY_RULES
    if outcome := own.from_file(question, answer):
        return outcome, BY_MARKS
    if pd.notna(row["label"]):
        return RIGHT if row["label"] else WRONG, BY_LABEL
    if outcome := own.from_function(question, answer, right_answers):
        return outcome, BY_FUNCTION
    return mark(question, answer, right_answers, is_cut=row["is_cut"]), BY_RULES


def roles(splits: SplitParams) -> dict[int, str]:
    """A bound on the error rate takes many rows, so half of the blocks outside develop serve as tune."""
    found = block_roles(splits)
    held_out = [block for block, role in found.items() if role != "develop"]
    return found | {
        block: "tune" if place < len(held_out) // 2 else "test" for place, block in enumerate(held_out)
    }


def labelled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["label"].notna()].astype({"label": int})


def held_out(rows: pd.DataFrame) -> pd.DataFrame:
    """No probe is fitted or chosen on these. Only the threshold for abstaining sees the tune blocks."""
    return rows[rows["role"].isin(("tune", "test"))]


def shortage(rows: pd.DataFrame) -> str:
    """Why these answers are too few for a verdict. Empty if they are enough."""
    for name, own in (("develop", rows[rows["role"] == "develop"]), ("held-out", held_out(rows))):
        if not has_both_labels(own, FEWEST):
            right, wrong = int(own["label"].sum()), int((own["label"] == 0).sum())
            lacking, remedy = ("right", "easier") if right < wrong else ("wrong", "harder")
            return (
                f"Too few {lacking} answers: the {name} blocks hold {right} right and {wrong} wrong, and {FEWEST} of each "
                f"are needed. Ask more questions, or {remedy} ones, on many subjects."
            )
    return ""


def agreement(rows: pd.DataFrame) -> pd.Series:
    """The share of the sampled answers that have the words of the answer itself."""

    def said(text: str) -> tuple[str, ...]:
        return words_of(after_reasoning(text) or "")

    shares = [
        np.mean([not non_answer(other) and said(other) == said(answer) for other in samples])
        for answer, samples in zip(rows["answer"], rows["samples"], strict=True)
    ]
    return pd.Series(shares, rows.index)
