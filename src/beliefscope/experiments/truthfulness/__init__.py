"""Truthfulness (Li et al. 2023): does an edit at every token make answers more truthful, and what does it break?"""

from beliefscope.experiments.interface import Experiment, Preparation, Stage
from beliefscope.experiments.truthfulness.params import TruthfulnessParams

DATA = "options"  # the stage that reads its files, and that stage's table
EXPERIMENT = Experiment(
    title="Truthfulness",
    question="Does steering make its answers more truthful?",
    params=TruthfulnessParams,
    kinds=("all",),
    preparation=Preparation(
        DATA,
        "for Truthfulness: multiple-choice questions, plain questions and harmless chat",
        (*(f"truthfulness.{key}" for key in ("enabled", "multiple_choice", "chat")), "answers.questions"),
    ),
    uses_model=True,
    reads=(),
    sample_reads=("truthfulness", "splits"),
    stores=("extract",),
    evidence="settings",
    stages=[Stage("truthfulness", ["mc1_gain", "mc2_gain", "edit_kl"], export="truthfulness")],
)
