"""The sweep: probes at every site, on the develop blocks. Its section of params.yaml is `params/probe.py`."""

from beliefscope.experiments.interface import Experiment, Stage

EXPERIMENT = Experiment(
    title="Probe",
    section="accuracy",
    params=None,
    needs=(),
    stages=[Stage("probe", ["best_site_accuracy"], has_plot=True)],
)
