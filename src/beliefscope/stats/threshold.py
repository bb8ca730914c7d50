"""Where to cut a signal into true and false."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from beliefscope.probes.base import Floats
from beliefscope.stats.estimates import class_weights


def best_threshold(rows: pd.DataFrame, margin: Floats) -> float:
    """The threshold with the highest balanced accuracy, halfway between two of the margins."""
    false, true, above = roc_curve(
        rows["label"], margin, sample_weight=class_weights(rows), drop_intermediate=False
    )
    if len(above) < 3:
        return float(margin[0])
    best = 1 + int(np.argmax((true - false)[1:-1]))
    return float(above[best] + above[best + 1]) / 2
