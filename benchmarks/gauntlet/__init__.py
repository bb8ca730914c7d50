"""Planted worlds whose right verdicts are known, judged by the code that judges a user's audit."""
