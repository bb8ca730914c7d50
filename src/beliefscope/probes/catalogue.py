"""The probes by the names that params.yaml uses."""

from beliefscope.errors import InputError
from beliefscope.probes.base import Probe
from beliefscope.probes.ccs import CCSProbe
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.probes.mass_mean import MassMeanProbe
from beliefscope.probes.saplma import SAPLMAProbe
from beliefscope.probes.ttpd import TTPDProbe

PROBES: dict[str, type[Probe]] = {
    "logistic": LogisticProbe,
    "mass_mean": MassMeanProbe,
    "saplma": SAPLMAProbe,
    "ttpd": TTPDProbe,
    "ccs": CCSProbe,
}


def make_probe(name: str, C: float = 1.0) -> Probe:
    """An unfitted probe. `C` goes to those that have such a parameter."""
    if name not in PROBES:
        raise InputError(f"There is no probe {name!r}. Choose from {', '.join(PROBES)}.")
    probe = PROBES[name]()
    return probe.set_params(C=C) if "C" in probe.get_params() else probe
