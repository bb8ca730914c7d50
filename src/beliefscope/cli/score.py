"""`beliefscope score FILE`, or `beliefscope score STATEMENT...`."""

import argparse
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from beliefscope.cli.exports import find_export
from beliefscope.cli.read import add_file_options, dataset_file
from beliefscope.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FILE_NAME = re.compile(r".*\.(csv|tsv|txt|jsonl?|ndjson|parquet|xlsx?)|\S+\.[a-z]\w*", re.IGNORECASE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="FILE | STATEMENT", help="one file, or any number of statements"
    )
    parser.add_argument(
        "--probe", type=Path, metavar="PATH", help="an exported probe (default: the workspace's own)"
    )
    parser.add_argument("--model", help="which of the workspace's models, or where the probe's model is now")
    add_file_options(parser)


def run(args: argparse.Namespace) -> None:
    from beliefscope.cli.output import print_csv, print_warnings

    rows = _statements(args)
    path, model = find_export("probe", args.probe, args.model)

    from beliefscope.detector import Detector

    scored = Detector.load(path, model).score(rows["statement"].tolist())
    rows = rows.assign(p_true=scored["p_true"].to_numpy(), far=scored["far"].to_numpy())
    print_csv(rows)
    if far := int(rows["far"].sum()):
        print_warnings(
            [f"{far} of {len(rows)} statement(s) lie far from the training data: distrust their p_true."]
        )
    if "label" in rows and len(labelled := rows.dropna(subset="label")):
        from beliefscope.probes.calibration import brier, calibration_error

        p, y = labelled["p_true"].to_numpy(), labelled["label"].to_numpy(dtype=int)
        print(
            f"{len(y)} labelled statement(s): accuracy {((p > 0.5) == y).mean():.3f} ({y.mean():.0%} are true), "
            f"Brier score {brier(p, y):.3f}, calibration error {calibration_error(p, y):.3f}",
            file=sys.stderr,
        )


def _statements(args: argparse.Namespace) -> "pd.DataFrame":
    """A misspelt file's name must not be scored as a statement."""
    import pandas as pd

    from beliefscope.cli.output import print_warnings
    from beliefscope.corpus.reading import read_statements

    files = [text for text in args.inputs if os.path.exists(text) or FILE_NAME.fullmatch(text)]  # noqa: PTH110
    if not files:
        return pd.DataFrame({"statement": [text.strip() for text in args.inputs]})
    if len(args.inputs) > 1:
        raise InputError(f"{files[0]} looks like a file. Give one file, or only statements.")
    reading = read_statements(dataset_file(files[0], args), need_labels=False)
    print_warnings(reading.notes)
    return reading.rows
