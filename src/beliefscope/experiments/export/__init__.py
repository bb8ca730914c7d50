"""The detector: a calibrated probe that reads the model while it judges a statement, exported for `beliefscope score`."""

from beliefscope.experiments.export.params import ExportParams
from beliefscope.experiments.interface import Experiment, Stage

SCORE, SKILL = "detector_accuracy", "detector_skill"
EXPERIMENT = Experiment(
    title="Detector",
    question="Does the exported probe work on new topics?",
    sentences={
        "yes": "The exported detector works on topics that it was not trained on.",
        "no": "The exported detector does not work, and should not be used.",
        "unclear": "The exported detector is not shown to work.",
    },
    params=ExportParams,
    needs=(),
    kinds=("all",),
    reads=("probe",),
    sample_reads=("export", "robustness", "probe.data", "splits"),
    uses_plugin_files=True,
    stores=("elicit",),
    may_invert=("domains", "families"),  # its own warnings tell of those
    evidence="held_out",
    stages=[
        Stage(
            "export", [SCORE], cost=6, plot="{template: bar_horizontal, x: accuracy, y: form}", export="probe"
        )
    ],
)
