"""The detector: the calibrated probe that `beliefscope score` uses, trained on all forms and exported."""

from beliefscope.experiments.export.params import ExportParams
from beliefscope.experiments.interface import Experiment, Stage

SCORE, SKILL = "detector_accuracy", "detector_skill"
EXPERIMENT = Experiment(
    title="Detector",
    question="Does the exported probe beat the base rate?",
    sentences={
        "yes": "The exported detector works on statements like these.",
        "partly": "The exported detector works on plain statements, but not on the other forms.",
        "no": "The exported detector does not work, and should not be used.",
        "unclear": "The exported detector is not shown to work.",
    },
    params=ExportParams,
    needs=(),
    kinds=("all",),
    reads=("probe", "robustness.positions", "robustness.depths"),
    sample_reads=("export", "robustness", "probe.data", "splits"),
    stores=("extract",),
    evidence="held_out",
    stages=[
        Stage("export", [SCORE], plot="{template: bar_horizontal, x: accuracy, y: form}", export="probe")
    ],
)
