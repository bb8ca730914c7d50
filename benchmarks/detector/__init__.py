"""Tests of an exported detector on text that its run never saw."""
