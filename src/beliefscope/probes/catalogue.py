"""The probes by the names that params.yaml uses. Each is imported only when it is chosen."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from beliefscope.errors import InputError
from beliefscope.probes.descriptions import build

if TYPE_CHECKING:
    from beliefscope.probes.base import Probe

PROBES = {
    "logistic": "beliefscope.probes.logistic:LogisticProbe",
    "mass_mean": "beliefscope.probes.mass_mean:MassMeanProbe",
    "saplma": "beliefscope.probes.saplma:SAPLMAProbe",
    "ttpd": "beliefscope.probes.ttpd:TTPDProbe",
    "ccs": "beliefscope.probes.ccs:CCSProbe",
}
TRAIN_ON_NEGATIONS = ("ttpd", "ccs")


def make_probe(name: str, C: float = 1.0) -> "Probe":
    """An unfitted probe. `C` goes to those that have such a parameter."""
    if name not in PROBES:
        raise InputError(f"There is no probe {name!r}. Choose from {', '.join(PROBES)}.")
    probe = resolve_name(PROBES[name])()
    return probe.set_params(C=C) if "C" in probe.get_params() else probe


def needs_negations(choice: Any) -> bool:
    """Whether the chosen probe trains on negations. For ours this is known without importing scikit-learn or torch."""
    if isinstance(choice, str) and choice in PROBES:
        return choice in TRAIN_ON_NEGATIONS
    return chosen_probe(choice).needs_negations


def chosen_probe(choice: Any, C: float = 1.0) -> "Probe":
    """One of ours by name, or the user's classifier or its description. Theirs keeps its own regularisation."""
    from beliefscope.probes.external import as_probe

    if isinstance(choice, str) and choice in PROBES:
        return make_probe(choice, C)
    description = {"class": choice} if isinstance(choice, str) else choice
    return as_probe(build(description))
