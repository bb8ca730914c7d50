"""The one exception that users are meant to see, and how the commands show a warning."""

import warnings


class InputError(ValueError):
    """A fault that the user can mend. The message names the cause and the remedy; commands exit with 2."""


def show_warnings_plainly() -> None:
    """Without their place in the code, and each text once: scikit-learn would repeat one for every fit."""
    shown = set[str]()

    def line(message: Warning | str, *_: object, **__: object) -> str:
        if (text := f"warning: {message}\n") in shown:
            return ""
        shown.add(text)
        return text

    warnings.formatwarning = line
