"""Does a language model represent truth, where, and can that representation be trusted?

Names load on first use, so importing the package imports neither torch nor transformers.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from beliefscope.errors import InputError
    from beliefscope.lm.model import LanguageModel
    from beliefscope.probes.sweep import sweep_logistic
    from beliefscope.sites import Intervention, Site
    from beliefscope.store.reader import ActivationStore

__all__ = ["ActivationStore", "InputError", "Intervention", "LanguageModel", "Site", "sweep_logistic"]

_HOMES = {
    "ActivationStore": "store.reader",
    "InputError": "errors",
    "Intervention": "sites",
    "LanguageModel": "lm.model",
    "Site": "sites",
    "sweep_logistic": "probes.sweep",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
