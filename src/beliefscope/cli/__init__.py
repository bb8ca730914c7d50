"""The `beliefscope` command."""
