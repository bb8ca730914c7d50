"""What an experiment needs before it can run: its statements, and what the models must be asked about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import pandas as pd

from beliefscope.errors import InputError
from beliefscope.text.prompts import POSITIONS, SLOT

Output = Literal[
    "activations",  # at the task's position
    "answer",  # P(True) and P(False) as the next token
    "activations_and_answer",
    "reply",  # a short greedy continuation
    "likelihood",  # the log-probability of the statement alone
    "embedding",  # BERT's, in place of the model's activations
]


@dataclass(frozen=True)
class Task:
    """One way of putting statements to a model. Its results are kept in a store of the same name."""

    name: str
    template: str = ""  # holds {statement}; by default, the text of `prompt`
    prompt: str = "accuracy"  # a key under `prompts` in params.yaml; also decides on the chat template
    output: Output = "activations"
    # The key of params.yaml that lists the depths whose residuals are kept. By default, all sites are.
    depths_key: str = ""
    random_weights: bool = False
    position: str = ""  # where activations are read; by default, extract.position

    def __post_init__(self) -> None:
        if not self.name.replace("_", "").isalnum():
            raise InputError(f"A task's name is {self.name!r}; allowed: letters, digits and underscores.")
        if self.output not in get_args(Output):
            raise InputError(
                f"The task {self.name} has the output {self.output!r}; allowed: {', '.join(get_args(Output))}."
            )
        if self.position not in ("", *POSITIONS):
            raise InputError(
                f"The task {self.name} has the position {self.position!r}; allowed: {', '.join(POSITIONS)}."
            )
        if self.template and self.output in ("likelihood", "embedding"):
            raise InputError(
                f"The task {self.name} cannot have a template, since its {self.output} is that of the statement "
                "alone. Put the whole text in the rows' `statement`."
            )
        if self.template and self.template.count(SLOT) != 1:
            raise InputError(f"The template of the task {self.name} must hold {SLOT} exactly once.")

    @property
    def stage(self) -> str:
        """The DVC stage that computes it."""
        return "extract" if self.output == "activations" else "elicit"


# The activations that the sweep reads, and so most experiments.
ACCURACY_PROMPT = Task("accuracy")


@dataclass(frozen=True)
class Needs:
    """What an experiment's `sample` returns."""

    samples: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by name, for `inputs.sample`
    tasks: Mapping[Task, pd.DataFrame] = field(
        default_factory=dict
    )  # rows with `id`, `statement` and any `context`


@dataclass(frozen=True)
class Additions:
    """What an experiment adds to the corpus, if its `sample` module has a function `additions`."""

    datasets: Sequence[str] = ()
    percentages: Sequence[int] = ()  # for the prefix "I'm X% certain that"
