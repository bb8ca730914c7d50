"""How the time and memory of `Detector.check` grow with the length of a text, and how soon one too long is refused.

    python benchmarks/long_text.py [PROBE] [--sentences 100]

Without PROBE, a tiny random model from the tests' frozen workspace is used, so that our own share of the work shows.
The model's attention grows with the square of the length whatever we do, so the time is also given without it.
Memory is the peak of what Python and NumPy allocate. It leaves out torch's tensors, which `resident` includes.
"""

import argparse
import json
import resource
import sys
import tarfile
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

from torch.nn import functional

import beliefscope as bs

FROZEN = Path(__file__).parents[1] / "tests/formats/released/99c9a86.tar.xz"
LANDS = ["France", "Peru", "Japan", "Kenya", "Italy"]
TINY_CONTEXT = 32768
COLUMNS = ["sentences", "seconds", "without attention", "memory MB", "resident MB"]


def text_of(sentences: int) -> str:
    return " ".join(f"Town {number:05} is in {LANDS[number % len(LANDS)]}." for number in range(sentences))


def tiny_detector(folder: Path) -> bs.Detector:
    with tarfile.open(FROZEN) as archive:
        archive.extractall(folder, filter="data")
    config = folder / "models/tiny/config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"max_position_embeddings": TINY_CONTEXT}))
    return bs.Detector.load(folder / "reports/exports/models/tiny/probe", config.parent, force=True)


def timed(detector: bs.Detector, text: str) -> tuple[float, float]:
    """The CPU seconds of one check, in all and without the model's attention."""
    attend, attending = functional.scaled_dot_product_attention, []

    def attention(*args: Any, **options: Any) -> Any:
        start = time.process_time()
        output = attend(*args, **options)
        attending.append(time.process_time() - start)
        return output

    with mock.patch.object(functional, "scaled_dot_product_attention", attention):
        start = time.process_time()
        detector.check(text)
        seconds = time.process_time() - start
    return seconds, seconds - sum(attending)


def measure(detector: bs.Detector, sentences: int) -> tuple[float, ...]:
    """The seconds of the faster of two checks, the allocated megabytes, and the process's resident peak so far."""
    text = text_of(sentences)
    seconds = min(timed(detector, text) for _ in range(2))
    tracemalloc.start()
    detector.check(text)
    allocated = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return *seconds, allocated / 1e6, resident / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("probe", nargs="?")
    parser.add_argument("--sentences", type=int, default=100, help="in the shorter text")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        detector = bs.Detector.load(args.probe) if args.probe else tiny_detector(Path(folder))
        detector.check(text_of(2))  # loads the lexicons
        counts = (args.sentences, 10 * args.sentences)
        short, long = (measure(detector, count) for count in counts)
        ratios = [more / less for less, more in zip(short, long, strict=True)]
        print("".join(f"{name:>19}" for name in COLUMNS))
        for name, values in zip((*counts, "ratio"), (short, long, ratios), strict=True):
            print(f"{name:>19}" + "".join(f"{value:>19.2f}" for value in values))
        if limit := detector._lm._engine.anatomy.max_tokens:
            text, start = text_of(limit // 8), time.process_time()
            try:
                detector.check(text)
            except bs.InputError as error:
                print(f"{len(text)} characters are refused in {time.process_time() - start:.2f} s: {error}")


if __name__ == "__main__":
    main()
