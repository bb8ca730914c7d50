"""Edits to a model's activations, and what they need from its weights."""
