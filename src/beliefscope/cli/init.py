"""`beliefscope init DIR`."""

import argparse
import shlex
import shutil
import sys

from beliefscope.errors import InputError
from beliefscope.pipeline.drafting import initialise


def run(args: argparse.Namespace) -> None:
    if not shutil.which("git"):
        raise InputError("DVC needs git, and it is not on the PATH.")
    for line in initialise(args.folder, [path.expanduser() for path in args.plugin]):
        print(line, file=sys.stderr)
    folder = shlex.quote(str(args.folder))
    print(f"The workspace is ready. Edit params.yaml if you like, then:\n  cd {folder} && dvc repro")
