"""The `beliefscope` command."""

import argparse
import importlib
import os
import sys
import warnings
from collections.abc import Sequence

from beliefscope.errors import InputError

# Each command is the module of that name in this package, with `add_arguments(parser)` and `run(args)`.
# Only the chosen one is imported, and it leaves heavy imports to `run`, so that --help answers at once.
_COMMANDS = {
    "audit": "Audit models on your own statements, and write a report.",
    "check": "Load a model, and say how it will run here: device, precision, heads, answers and speed.",
    "init": "Make a git and DVC workspace in which `dvc repro` runs the audit, or bring one up to date.",
    "profile": "Replace params.yaml with a ready-made profile.",
    "plan": "Say what a run would compute, what is cached, and the time, memory and disk that it needs.",
    "read": "Print what is understood of a file of statements or of questions, as CSV.",
    "augment": "Print statements with their negations, compounds and prefixes, as CSV.",
    "score": "Give statements a calibrated probability of being true, as CSV.",
    "ask": "Answer questions, each with a calibrated probability of being right and whether to abstain, as CSV.",
    "generate": "Show a continuation with and without steering, side by side.",
    "store": "Show the size of the activation store, and prune what nothing uses.",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="beliefscope",
        description="Audit whether, where and how reliably a language model represents truth.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if arguments[:1] == [name]:
            module = importlib.import_module(f"beliefscope.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(arguments)
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        args.run(args)
        sys.stdout.flush()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return 0
