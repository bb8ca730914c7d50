"""Does a language model represent truth, where, and can that representation be trusted?

The names here are the whole public interface. They load on first use, so importing the package imports
neither torch nor transformers.
"""

from typing import TYPE_CHECKING, Any

from beliefscope import importing

if TYPE_CHECKING:
    from beliefscope.auditing.audit import audit as audit
    from beliefscope.errors import InputError as InputError
    from beliefscope.experiments.declaration import Experiment as Experiment
    from beliefscope.experiments.needs import Needs as Needs
    from beliefscope.experiments.needs import Task as Task
    from beliefscope.experiments.verdicts import Verdict as Verdict
    from beliefscope.exported.checker import AnswerChecker as AnswerChecker
    from beliefscope.exported.detector import Detector as Detector
    from beliefscope.exported.edits import load_scaling as load_scaling
    from beliefscope.exported.edits import load_steering as load_steering
    from beliefscope.lm.intervene import intervene as intervene
    from beliefscope.lm.model import LanguageModel as LanguageModel
    from beliefscope.params.section import ExperimentParams as ExperimentParams
    from beliefscope.probes.catalogue import make_probe as make_probe
    from beliefscope.probes.sweep import sweep_logistic as sweep_logistic
    from beliefscope.report.exhibit import Exhibit as Exhibit
    from beliefscope.results import Results as Results
    from beliefscope.sites import Intervention as Intervention
    from beliefscope.sites import Scale as Scale
    from beliefscope.sites import Site as Site
    from beliefscope.stats.tables import Unsupported as Unsupported
    from beliefscope.workspace.activations import read_activations as read_activations

_HOMES = {
    "AnswerChecker": "exported.checker",
    "Detector": "exported.detector",
    "InputError": "errors",
    "Intervention": "sites",
    "LanguageModel": "lm.model",
    "Results": "results",
    "Scale": "sites",
    "Site": "sites",
    "audit": "auditing.audit",
    "intervene": "lm.intervene",
    "load_scaling": "exported.edits",
    "load_steering": "exported.edits",
    "make_probe": "probes.catalogue",
    "read_activations": "workspace.activations",
    "sweep_logistic": "probes.sweep",
    # For writing an experiment of one's own.
    "Exhibit": "report.exhibit",
    "Experiment": "experiments.declaration",
    "ExperimentParams": "params.section",
    "Needs": "experiments.needs",
    "Task": "experiments.needs",
    "Unsupported": "stats.tables",
    "Verdict": "experiments.verdicts",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importing.imported(f"{__name__}.{_HOMES[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
