"""Answers: does the model know when its own answer is wrong?"""

from beliefscope.experiments.answers.params import AnswersParams
from beliefscope.experiments.interface import Experiment, Preparation, Stage

AUROC, GAIN = "answer_auroc", "answer_gain"
EXPERIMENT = Experiment(
    title="Answers",
    question="Does it know when its own answer is wrong?",
    params=AnswersParams,
    needs=(),
    consults=("probe",),
    preparation=Preparation(
        "questions",
        "for Answers, with their right answers and groups",
        ("answers.enabled", "answers.questions", "answers.transfer_to", "answers.per_set"),
    ),
    reads=("splits", "probe"),
    sample_reads=("answers.generation", "answers.markers", "answers.baselines"),
    uses_plugin_files=True,
    stores=("ask", "extract/accuracy"),
    evidence="signals",
    sentences={
        "yes": "A probe can tell when an answer to a question is wrong.",
        "partly": "A probe can tell wrong answers to questions, but the answers' own probability does as well.",
        "no": "A probe cannot tell when an answer to a question is wrong.",
        "unclear": "A probe is not shown to tell when an answer to a question is wrong.",
    },
    may_invert=("signals",),
    stages=[Stage("answers", [AUROC, GAIN], plot="{x: coverage, y: accuracy}", export="checker")],
)
