"""Review: an out-of-fold score for every row of the user's files, to help find wrong labels."""

from beliefscope.experiments.interface import Experiment, Stage

EXPERIMENT = Experiment(
    title="Review",
    params=None,
    needs=(),
    consults=("probe",),
    reads=("probe",),
    sample_reads=(),
    stores=("extract",),
    stages=[
        Stage(
            "review",
            about="an out-of-fold score for every row of your own files",
            doing="Looking for doubtful labels.",
            cost=0.5,
            export="review",
        )
    ],
)
