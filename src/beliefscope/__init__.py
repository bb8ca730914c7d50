"""Does a language model represent truth, where, and can that representation be trusted?

The names here are the whole public interface. They load on first use, so importing the package imports
neither torch nor transformers.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from beliefscope.detector import Detector as Detector
    from beliefscope.detector import load_steering as load_steering
    from beliefscope.errors import InputError as InputError
    from beliefscope.lm.intervene import intervene as intervene
    from beliefscope.lm.model import LanguageModel as LanguageModel
    from beliefscope.pipeline.notebook import read_activations as read_activations
    from beliefscope.probes.catalogue import make_probe as make_probe
    from beliefscope.probes.sweep import sweep_logistic as sweep_logistic
    from beliefscope.sites import Intervention as Intervention
    from beliefscope.sites import Site as Site

_HOMES = {
    "Detector": "detector",
    "InputError": "errors",
    "Intervention": "sites",
    "LanguageModel": "lm.model",
    "Site": "sites",
    "intervene": "lm.intervene",
    "load_steering": "detector",
    "make_probe": "probes.catalogue",
    "read_activations": "pipeline.notebook",
    "sweep_logistic": "probes.sweep",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
