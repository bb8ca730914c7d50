"""How much longer 60,000 statements take to read and augment than 6,000. Fails above 12 times.

Run: python benchmarks/corpus_scaling.py
"""

import random
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from beliefscope.corpus.statements.build import build_corpus
from beliefscope.params.corpus import AugmentParams, SplitParams

TEMPLATES = (
    "The town of {} is in {}.",
    "{} invented the engine of {}.",
    "The river {} flows through {}.",
    "Some people in {} may speak {}.",
)


def seconds(count: int, folder: Path, seed: int) -> float:
    """CPU time, which other work on the machine disturbs least. Each seed has new names, to defeat caches."""
    draw = random.Random(seed)

    def name() -> str:
        return "".join(draw.choices("bdgklmnprstaeiou", k=8)).title()

    rows = []
    for _ in range(count // 2):
        template, subject = draw.choice(TEMPLATES), name()
        rows += [(template.format(subject, name()), label) for label in (0, 1)]
    pd.DataFrame(rows, columns=["statement", "label"]).to_csv(folder / "statements.csv", index=False)
    start = time.process_time()
    build_corpus(["statements.csv"], AugmentParams(per_domain=None), SplitParams(), root=folder)
    return time.process_time() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        seconds(100, Path(folder), seed=0)  # loads the lexicons, a fixed cost that would flatter the ratio
        # Ten small runs around the large one, so that both sizes meet the same load on the machine.
        before = sum(seconds(6_000, Path(folder), seed) for seed in range(1, 6))
        large = seconds(60_000, Path(folder), seed=6)
        small = (before + sum(seconds(6_000, Path(folder), seed) for seed in range(7, 12))) / 10
    print(f"6,000: {small:.1f} s   60,000: {large:.1f} s   ratio: {large / small:.1f}")
    sys.exit(large / small > 12)
