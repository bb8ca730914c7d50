"""When an interval counts as evidence for an effect, and when it rules one out."""

import math

SIGNIFICANCE = 0.05  # the largest p-value that counts as evidence
CHANCE = 0.5
USEFUL = 0.6  # the lowest accuracy or AUROC that is worth having
NEARLY_CONSTANT = 0.95  # the share of statements that get the same answer
SMALLEST_GAIN = 0.02  # in AUROC; a probe may read a leak slightly better than the text features do
FEWEST_ROWS = 100  # test statements; on fewer, a coin's interval would reach USEFUL


def is_clear(value: float, low: float) -> bool:
    """Whether an accuracy or an AUROC is worth having, and its interval lies above chance."""
    return bool(low > CHANCE and value >= USEFUL)


def adds(gain: float, low: float) -> bool:
    """Whether a gain in AUROC is worth having, and its interval lies above zero."""
    return bool(low > 0 and gain >= SMALLEST_GAIN)


def is_ruled_out(high: float, rows: int) -> bool:
    """On few rows a bootstrap can be sure by accident: a probe that gives them all one answer has [0.5, 0.5]."""
    return bool(high < USEFUL and rows >= FEWEST_ROWS)


def rows_needed(rows: int, low: float, high: float) -> int:
    """Roughly how many test rows would give an interval too narrow to hold both chance and a useful accuracy."""
    independent = (2 * 1.96 * 0.5 / (USEFUL - CHANCE)) ** 2
    scaled = rows * ((high - low) / (USEFUL - CHANCE)) ** 2
    return 100 * math.ceil(max(independent, 2 * rows, 0 if math.isnan(scaled) else scaled) / 100)
