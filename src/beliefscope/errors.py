"""The one exception that users are meant to see."""


class InputError(ValueError):
    """A fault that the user can mend. The message names the cause and the remedy; commands exit with 2."""
