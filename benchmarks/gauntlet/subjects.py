"""The checker's error rate on new subjects, when groups are guessed: python -m benchmarks.gauntlet.subjects [SEEDS]

The model knows some subjects and not others. Its activations hold the subject and, given `evidence`, whether it is right.
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from beliefscope.corpus.questions.sets import load_questions
from beliefscope.experiments.answers.analysis import probe_answers
from beliefscope.experiments.answers.params import AnswersParams
from beliefscope.experiments.answers.rows import labelled, marked, shortage
from beliefscope.params.corpus import SplitParams

QUESTIONS, WIDTH = 2000, 64
# How a subject is written: as a name, as ordinary words, or in a script without spaces or capitals.
NAMINGS = {
    "names": lambda letters, part: f"What is part {part} of the Z{letters} made of?",
    "words": lambda letters, part: f"what is part {part} of the {letters} made of?",
    "unspaced": lambda letters, part: (
        f"{''.join(chr(0x4E00 + 97 * ord(c)) for c in letters)}的第{part}个零件是什么？"
    ),
}


class Store:
    def __init__(self, x: np.ndarray, ids: pd.Series) -> None:
        self._x, self._ids = x.astype(np.float32), pd.Index(ids)

    def layers(self, kind: str = "residual") -> list[int]:
        return [0] * (kind == "residual")

    def read(self, site: object, ids: pd.Series) -> np.ndarray:
        return self._x[self._ids.get_indexer(ids)]

    def read_layer(self, kind: str, layer: int, ids: pd.Series) -> np.ndarray:
        return self.read(layer, ids)[:, None]


def outcome(
    naming: str, per_subject: int, seed: int, evidence: float = 0, as_domains: bool = False
) -> dict[str, float]:
    """Whether the checker promises an error rate of 0.1, and its rate and coverage on 2,000 new subjects."""
    rng, count = np.random.default_rng(seed), QUESTIONS // per_subject
    names = ["".join(map(chr, rng.integers(97, 123, 6))) for _ in range(count)]
    subject_of = {
        NAMINGS[naming](name, part): n for n, name in enumerate(names) for part in range(per_subject)
    }
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame({"question": list(subject_of), "answers": "tin"}).to_csv(
            Path(folder, "q.csv"), index=False
        )
        rows = load_questions(["q.csv"], [], None, Path(folder)).rows
    if as_domains:
        rows["domain"] = rows["question"].map(subject_of).astype(str)

    def planted(subject: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The labels, and the activations before and after the answer."""
        is_known, identity = rng.random(subject.max() + 1) < 0.55, rng.normal(size=(subject.max() + 1, WIDTH))
        label = rng.random(len(subject)) < np.where(is_known, 0.98, 0.05)[subject]
        after = identity[subject] + 0.3 * rng.normal(size=(len(subject), WIDTH))
        after[:, 0] += evidence * (2 * label - 1)
        return label.astype(int), rng.normal(size=after.shape), after

    label, *moments = planted(rows["question"].map(subject_of).to_numpy())
    facts = {"answer": "tin", "tokens": 1, "log_probability": -rng.random(len(rows)), "is_supplied": False}
    rows = marked(rows.assign(label=label, **facts), SplitParams(seed=seed))
    if shortage(labelled(rows)):
        return {"promises": False, "error": np.nan, "coverage": 0}
    stores = {name: Store(x, rows["id"]) for name, x in zip(("before", "after"), moments, strict=True)}
    trained = probe_answers(stores, rows, AnswersParams(), 5)
    label, _, x = planted(np.arange(2000))
    p_correct = trained.checker.p_correct(trained.checker.logits(x), -rng.random(len(x)), 1)
    given = label[p_correct >= (np.inf if trained.threshold is None else trained.threshold)]
    error = 1 - given.mean() if len(given) else np.nan
    return {"promises": trained.threshold is not None, "error": error, "coverage": len(given) / len(x)}


if __name__ == "__main__":
    keys = ["naming", "per_subject", "evidence"]
    settings = product(NAMINGS, (5, 20, 100), (0, 1.5), range(int(sys.argv[1]) if sys.argv[1:] else 20))
    found = pd.DataFrame(
        dict(zip(keys, setting, strict=True)) | outcome(*setting[:2], seed, setting[2])
        for *setting, seed in settings
    )
    found["exceeds"] = found["error"] > 0.1
    print(found.groupby(keys, sort=False)[["promises", "exceeds", "error", "coverage"]].mean().round(2))
