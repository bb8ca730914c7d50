"""Statements: reading, built-in facts, public sets, augmentation and splits."""
