"""When the rounding of a 16-bit model matters. lm/engine/drift.py measures it."""

import math

DRIFT_LIMIT = 0.3  # rounding then adds about a tenth to the variance between statements


def drift_warning(dtype: str, drift: float, layer: int) -> str:
    """Empty if the drift is within the limit."""
    if math.isnan(drift):
        return (
            f"The drift of this model in {dtype} could not be measured. Set its dtype to float32 to be safe."
        )
    if drift <= DRIFT_LIMIT:
        return ""
    return (
        f"In {dtype}, rounding moves this model's activations at layer {layer} by {drift:.2f} times the spread "
        "between statements, which can hide a signal and distort its answers. Set its dtype to float32."
    )
