"""`beliefscope init DIR`."""

import argparse
import shlex
import shutil
import sys
from pathlib import Path

from beliefscope.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new or existing folder")
    add_plugin_option(parser)


def add_plugin_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="a Python file with an experiment or a probe of your own, to add to the workspace (repeatable)",
    )


def run(args: argparse.Namespace) -> None:
    from beliefscope.pipeline.drafting import initialise

    if not shutil.which("git"):
        raise InputError("DVC needs git, and it is not on the PATH.")
    for line in initialise(args.folder, [path.expanduser() for path in args.plugin]):
        print(line, file=sys.stderr)
    folder = shlex.quote(str(args.folder))
    print(f"The workspace is ready. Edit params.yaml if you like, then:\n  cd {folder} && dvc repro")
