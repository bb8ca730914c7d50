"""The one exception that users are meant to see, and how the commands show a warning."""

import sys
import warnings
from functools import cache


class InputError(ValueError):
    """A fault that the user can mend. The message names the cause and the remedy; commands exit with 2."""


def show_warnings_plainly() -> None:
    """Without their place in the code, and each text once: scikit-learn would repeat one for every fit."""
    show = cache(lambda text: print(f"warning: {text}", file=sys.stderr))
    warnings.showwarning = lambda message, *_, **__: show(str(message))
