"""Run a stage script: validate params.yaml first, and show a user's fault as a message."""

import errno
import os
import re
import sys
import warnings
from collections.abc import Callable

from beliefscope.errors import InputError
from beliefscope.params.file import Params, load_params


def run(main: Callable[[Params], None]) -> None:
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        main(load_params())
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        print(
            "error: The disk is full. Free some space and run again; finished work is kept.", file=sys.stderr
        )
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def run_for_model(main: Callable[[Params, str], None]) -> None:
    run(lambda params: main(params, _model(params)))


def _model(params: Params) -> str:
    """From the stage's name, because DVC would not quote it in a command. By hand, give it as an argument."""
    named = re.search(r"(?:^|dvc\.yaml:)\w+@(.*)", os.environ.get("DVC_STAGE", ""), re.DOTALL)
    model = sys.argv[1] if len(sys.argv) > 1 else named[1] if named else None
    if model not in params.models:
        raise InputError(f"Run this through `dvc repro`, or name one of the models {params.models}.")
    return model
