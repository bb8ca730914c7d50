"""Sets of questions, their subjects, and the marking of answers."""
