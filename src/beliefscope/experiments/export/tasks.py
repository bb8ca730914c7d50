"""Which activations the detector is trained on."""

from beliefscope.params.file import Params


def uses_rewrites(params: Params) -> bool:
    """A workspace without Robustness is from an earlier release, and an upgrade must ask its model nothing new."""
    return params.export.rewrites and "robustness" in params.experiments
