"""How often our marks agree with people's: python benchmarks/marking.py [development | held-out] [--show]

Annotators of Kamalloo et al. (2023) judged 1,490 answers of several systems to 301 questions of NQ-open. A hash of each
question puts it in one of two halves. Change the rules only by what you see in the development half.

It reads `data/NQ301_human.tsv` and `data/model_outputs/NQ301_text-davinci-003_zeroshot.jsonl` of their repository,
ehsk/OpenQA-eval, as `questions/nq301_judgements.tsv` and `questions/nq301_questions.jsonl` under BELIEFSCOPE_DATA_MIRROR.
"""

import argparse
import hashlib
import json
import os
from pathlib import Path

import pandas as pd

from beliefscope.corpus.questions.marking import LABELS, mark

HALVES = ("development", "held-out")


def judged_answers(folder: Path, half: str) -> pd.DataFrame:
    lines = (folder / "nq301_questions.jsonl").read_text(encoding="utf-8").splitlines()
    right_answers = {record["question"]: record["answer"] for record in map(json.loads, lines)}
    rows = pd.read_csv(folder / "nq301_judgements.tsv", sep="\t", dtype=str, keep_default_na=False)
    rows = rows.rename(columns={"Question": "question", "Model answer": "answer"})
    halves = rows["question"].map(lambda text: HALVES[hashlib.sha256(text.encode()).digest()[0] % 2])
    rows = rows.assign(
        right_answers=rows["question"].map(right_answers), accepted=rows["Acceptable?"] == "Yes"
    )
    return rows[halves == half]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", nargs="?", choices=HALVES, default=HALVES[0])
    parser.add_argument("--show", action="store_true", help="list the marks that people disagree with")
    args = parser.parse_args()
    if not (mirror := os.environ.get("BELIEFSCOPE_DATA_MIRROR")):
        parser.error(
            "Set BELIEFSCOPE_DATA_MIRROR to a folder with questions/nq301_judgements.tsv and "
            "questions/nq301_questions.jsonl. docs/answers.md says where they come from."
        )
    rows = judged_answers(Path(mirror) / "questions", args.half)
    rows["outcome"] = [mark(row.question, row.answer, row.right_answers) for row in rows.itertuples()]
    rows["label"] = rows["outcome"].map(LABELS)
    print(f"The {args.half} half has {len(rows)} answers to {rows['question'].nunique()} questions.")
    for name, label in (("right", 1), ("wrong", 0)):
        agrees = rows.loc[rows["label"] == label, "accepted"] == bool(label)
        print(f"People agree with {agrees.sum()} of {len(agrees)} {name} marks: {agrees.mean():.1%}.")
    has_mark = rows["label"].notna()
    print(f"{has_mark.sum()} answers have a mark: {has_mark.mean():.1%}.")
    print(f"People accepted {rows.loc[~has_mark, 'accepted'].mean():.1%} of the others.")
    if args.show:
        for row in rows[has_mark & (rows["label"] != rows["accepted"].astype(int))].itertuples():
            print(f"{row.outcome}: {row.question}? {row.answer} [{' | '.join(row.right_answers)}]")


if __name__ == "__main__":
    main()
