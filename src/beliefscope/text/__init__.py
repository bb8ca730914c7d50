"""Statements in context, prompts, and how figures and users' text are written out."""
