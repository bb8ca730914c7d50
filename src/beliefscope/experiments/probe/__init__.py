"""The sweep: probes at every site, on the develop blocks. Its section of params.yaml is `params/probe.py`."""

from beliefscope.experiments.interface import Experiment, Stage

EXPERIMENT = Experiment(
    title="Probe",
    section="accuracy",
    params=None,
    needs=(),
    reads=("probe",),
    sample_reads=("probe.data", "probe.forms"),
    stores=("extract/accuracy",),
    undermining=("drift", "parted_groups"),
    stages=[
        Stage(
            "probe",
            ["best_site_accuracy"],
            about="the sweep over all sites, the test for leaks, and mass-mean directions",
            cost=2,
            doing="Training a probe at every layer and head.",
            plot="{x: layer, y: accuracy}",
        )
    ],
)
