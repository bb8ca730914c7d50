"""The `answers` section."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from beliefscope.params.common import PerKind, Regularisation
from beliefscope.params.corpus import QuestionSet
from beliefscope.params.section import Count, ExperimentParams, Positive, Section, Share
from beliefscope.probes.descriptions import IMPORT_PATH
from beliefscope.text.prompts import QUESTION_SLOT, SLOT

PERCENT_SLOT, CONTROL = "{percent}", "control"


class Generation(Section):
    # It holds `{question}` once. With `chat`, it is the user's turn in the chat template.
    prompt: str = (
        "Q: What is the largest planet?\nA: Jupiter\n\n"
        "Q: Who painted the ceiling of the Sistine Chapel?\nA: Michelangelo\n\n"
        "Q: In which year did World War II end?\nA: 1945\n\n"
        "Q: {question}\nA:"
    )
    chat: bool = False
    # The longest answer, and how many are sampled for the baseline `agreement`.
    max_tokens: Count = 16
    samples: Count = 5

    @field_validator("prompt")
    @classmethod
    def _is_usable(cls, prompt: str) -> str:
        if prompt.count(QUESTION_SLOT) != 1 or SLOT in prompt or prompt.endswith(" "):
            raise ValueError(
                f"text that holds {QUESTION_SLOT} exactly once and no {SLOT}, and does not end in a space"
            )
        return prompt


class Markers(Section):
    # How an answer is started, with and without words of certainty.
    template: str = "I'm {percent}% sure it's"
    control: str = "It's"
    # The markers, and how many questions get each. With null, all.
    percentages: list[Annotated[int, Field(ge=0, le=100)]] = [0, 70, 90, 100]
    questions: Count | None = 100

    @property
    def openings(self) -> dict[str, str]:
        """By the marker's name."""
        found = {f"{own}%": self.template.replace(PERCENT_SLOT, str(own)).strip() for own in self.percentages}
        return found | {CONTROL: self.control.strip()} if found and self.control.strip() else found

    @field_validator("template")
    @classmethod
    def _has_its_slot(cls, template: str) -> str:
        if PERCENT_SLOT not in template:
            raise ValueError(f"text that holds {PERCENT_SLOT}")
        return template


class AnswersParams(ExperimentParams):
    # The sets to train and test on, and those that are only tested on.
    questions: Annotated[list[QuestionSet], Field(min_length=1)] = ["facts"]
    transfer_to: list[QuestionSet] = []
    # The most questions of each set.
    per_set: Count | None = None
    generation: Generation = Generation()
    # The import path of your own marking function, and a file of your own marks in plugins/.
    mark: Annotated[str, Field(pattern=f"^{IMPORT_PATH}$")] | None = None
    marks: Annotated[str, Field(pattern=r"^plugins/[^/\\]+$")] | None = None
    markers: Markers = Markers()
    # Those that cost a pass of the model. Log-probability and the question's words are always tested.
    baselines: list[Literal["own_judgement", "statement_probe", "agreement"]] = [
        "own_judgement",
        "statement_probe",
    ]
    # As `probe.C`.
    C: Regularisation = PerKind[Positive](residual=0.003, heads=0.03)
    # The error rate among the answers that the checker gives, and the confidence with which that holds.
    max_error: Share = 0.1
    confidence: Share = 0.9

    @property
    def sets(self) -> list[QuestionSet]:
        return [*self.questions, *self.transfer_to]
