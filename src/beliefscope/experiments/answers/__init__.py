"""Answers: does the model know when its own answer is wrong?"""

from beliefscope.experiments.answers.params import AnswersParams
from beliefscope.experiments.interface import Experiment, Stage

# The stores of the `ask` stage: the answers, those after a marker, and each pair in the accuracy prompt.
ANSWERS, MARKED, AS_STATEMENTS = "answers", "marked", "as_statements"
AUROC, GAIN = "answer_auroc", "answer_gain"
EXPERIMENT = Experiment(
    title="Answers",
    question="Does it know when its own answer is wrong?",
    params=AnswersParams,
    needs=(),
    consults=("probe",),
    stages=[Stage("answers", [AUROC, GAIN], has_plot=True, export="checker")],
)
