"""Intervals, tests, splits and fitting that the experiments share: tables and arrays in, tables out."""
