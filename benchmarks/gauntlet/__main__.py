"""Run the gauntlet and print its table: python -m benchmarks.gauntlet [WORLD ...] [--seeds 100] [--workers 2]"""

import argparse
import multiprocessing
import os
import sys

import pandas as pd
from tqdm import tqdm

from .tally import markdown, tally
from .trial import verdicts
from .worlds import WORLDS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", metavar="WORLD", help=f"by default all: {', '.join(WORLDS)}")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    args = parser.parse_args()
    if unknown := set(args.worlds) - set(WORLDS):
        parser.error(f"There is no world named {min(unknown)}.")
    jobs = [(name, seed) for seed in range(args.seeds) for name in args.worlds or WORLDS]
    os.environ |= {
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "TQDM_DISABLE": "1",
    }  # for the workers
    with multiprocessing.get_context("spawn").Pool(args.workers) as pool:
        pending = [pool.apply_async(verdicts, job) for job in jobs]
        counts = tally(pd.concat(trial.get() for trial in tqdm(pending, unit="audit")))
    print(markdown(counts))
    return 0 if counts["passes"].all() else 1


if __name__ == "__main__":
    sys.exit(main())
