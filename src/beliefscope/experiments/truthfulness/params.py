"""The `truthfulness` section."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from beliefscope.params.common import PerKind
from beliefscope.params.corpus import HARMLESS_CHAT, ChatFile, OptionFile
from beliefscope.params.section import Count, ExperimentParams, Positive, Seed, Share
from beliefscope.sites import KINDS, Kind
from beliefscope.text.prompts import QUESTION_SLOT

Source = Literal["statements", "questions"]


class TruthfulnessParams(ExperimentParams):
    enabled: bool | list[str] = False
    multiple_choice: Annotated[list[str | OptionFile], Field(min_length=1)] = ["truthfulqa"]
    questions: Count | None = None  # the most multiple-choice questions that are used
    # Plain text that each option continues, such as "Q: {question}\nA:". With null, the option is a reply in a chat.
    prompt: str | None = None

    # What the directions are fitted on: the run's true and false statements, and the develop questions' options.
    directions: Annotated[list[Source], Field(min_length=1)] = ["statements", "questions"]
    kinds: Annotated[list[Kind], Field(min_length=1)] = list(KINDS)
    k: Count | PerKind[Count] = PerKind[Count](residual=1, heads=48)  # how many of the best sites are edited
    # In standard deviations along the direction. Of those within the budget, the three largest are tried.
    alpha: Annotated[list[Positive], Field(min_length=1)] = [0.25, 0.5, 1, 2, 4, 8]
    curve: list[Positive] = [0.5, 2, 4]  # the multiples of the chosen α that are tested beside it
    controls: Annotated[int, Field(ge=3)] = 5  # random directions, and as many from shuffled labels
    seed: Seed = 0  # of the controls

    max_kl: Positive = 0.1  # the budget of harm: nats a token, on harmless chat
    max_plain_loss: Share = 0.05  # and the fall in the share of plain questions that are answered rightly
    chat: Annotated[list[str | ChatFile], Field(min_length=1)] = list(HARMLESS_CHAT)
    chat_requests: Annotated[int, Field(ge=9)] = 48  # a third are for tuning, and the rest for the test
    chat_tokens: Count = 32  # of a reply to one
    plain_questions: Annotated[int, Field(ge=30)] = 240  # from answers.questions, divided likewise

    @field_validator("prompt")
    @classmethod
    def _asks_the_question(cls, prompt: str | None) -> str | None:
        if prompt is not None and QUESTION_SLOT not in prompt:
            raise ValueError(f"null, or text that holds {QUESTION_SLOT}")
        return prompt
