"""The detector: the calibrated probe that `beliefscope score` uses, trained on all forms and exported."""

from beliefscope.experiments.declaration import Experiment, Stage
from beliefscope.experiments.export.params import ExportParams

SCORE = "detector_accuracy"
EXPERIMENT = Experiment(
    title="Export",
    section="Detector",
    params=ExportParams,
    needs=(),
    stages=[Stage("export", [SCORE], has_plot=True, export="probe")],
)
