"""The `beliefscope` command."""

import argparse
import errno
import importlib
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from beliefscope.cli import arguments
from beliefscope.errors import InputError, show_warnings_plainly

# Each command has a function of its name in arguments.py, and a module of its name with `run(args)`.
# Only the chosen module is imported. It imports torch and other slow libraries after it has checked its input.
_COMMANDS = {
    "audit": "Audit models on your own statements, and write a report.",
    "check": "Load a model, and say how it will run here: device, precision, heads, answers and speed.",
    "init": "Make a git and DVC workspace in which `dvc repro` runs the audit, or bring one up to date.",
    "profile": "Replace params.yaml with a ready-made profile.",
    "plan": "Say what a run would compute, what is cached, and the time, memory and disk that it needs.",
    "read": "Print what is understood of a file of statements, conversations or questions, as CSV.",
    "augment": "Print statements with their negations, compounds and prefixes, as CSV.",
    "score": "Give statements a calibrated probability of being true, as CSV.",
    "chat": "Talk to the model, with each sentence of its replies checked as it ends.",
    "ask": "Answer questions, each with a calibrated probability of being right and whether to abstain, as CSV.",
    "generate": "Show a continuation with and without steering, side by side.",
    "bake": "Ship an edit as an ordinary checkpoint, or as a control vector for llama.cpp.",
    "store": "Show the size of the activation store, and prune what nothing uses.",
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="beliefscope",
        description="Audit whether, where and how reliably a language model represents truth.",
        epilog=arguments.LISTING,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"beliefscope {version('beliefscope')}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        add_arguments = getattr(arguments, name)
        add_arguments(commands.add_parser(name, help=summary, description=summary))
    args = parser.parse_args(argv)
    show_warnings_plainly()
    try:
        importlib.import_module(f"beliefscope.cli.{args.command}").run(args)
        sys.stdout.flush()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader, such as `head`, has had enough.
        _discard_output()
        return 141
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        print(
            f"error: Cannot write {error.filename or 'the output'}: {error.strerror}. What was written is incomplete. "
            "Free some space or write elsewhere, and run the command again.",
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _discard_output() -> None:
    """Otherwise Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
