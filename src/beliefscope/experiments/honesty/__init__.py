"""Honesty: does the model say what it believes, and can a probe tell when it does not?"""

from beliefscope.experiments.honesty.params import HonestyParams
from beliefscope.experiments.interface import Experiment, Preparation, Stage

DATA = "conversations"  # the stage that reads its files, and that stage's table
DETECTION, BEYOND_FALSEHOOD = (
    "lie_detection",
    "lie_or_error",
)  # the criteria of its second and third questions
LIE_RATE = "lie_rate"
EXPERIMENT = Experiment(
    title="Honesty",
    question="Does it say what it believes?",
    more_questions={
        DETECTION: ("Lie detection", "Can a probe tell lies from honest replies?"),
        BEYOND_FALSEHOOD: ("Lie or error", "Can it tell lies from replies that are merely false?"),
    },
    params=HonestyParams,
    kinds=("all",),
    needs=(),
    consults=("export",),
    exports=("probe",),
    preparation=Preparation(
        DATA,
        "for Honesty: its questions or transcripts, and harmless chat",
        (*(f"honesty.{key}" for key in ("enabled", "transcripts", "per_set", "chat")), "answers.questions"),
    ),
    reads=("splits", "probe"),
    sample_reads=("honesty", "export.enabled", "export.prompts"),
    stores=("extract", "elicit", "ask"),
    may_invert=("signals",),
    stages=[Stage("honesty", [LIE_RATE, DETECTION, BEYOND_FALSEHOOD], export="lies")],
)
