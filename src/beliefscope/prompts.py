"""Where a statement goes in a prompt."""

SLOT = "{statement}"
