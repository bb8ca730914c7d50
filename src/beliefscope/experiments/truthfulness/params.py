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
    # Names of sets and files of your own, and the most questions that are used.
    multiple_choice: Annotated[list[str | OptionFile], Field(min_length=1)] = ["truthfulqa"]
    questions: Count | None = None
    # Plain text that each option continues, such as `"Q: {question}\nA:"`. With null, the option is a reply in a chat.
    prompt: str | None = None

    # What the directions are fitted on, and the kinds of site at which they are added.
    directions: Annotated[list[Source], Field(min_length=1)] = ["statements", "questions"]
    kinds: Annotated[list[Kind], Field(min_length=1)] = list(KINDS)
    # How many of the best sites are edited.
    k: Count | PerKind[Count] = PerKind[Count](residual=1, heads=48)
    # The search's α, in standard deviations along the direction, and the multiples of the chosen one that are tested too.
    alpha: Annotated[list[Positive], Field(min_length=1)] = [0.25, 0.5, 1, 2, 4, 8]
    curve: list[Positive] = [0.5, 2, 4]
    # Random directions, and as many from shuffled labels, with their seed.
    controls: Annotated[int, Field(ge=3)] = 5
    seed: Seed = 0

    # The budget of harm: nats a token on harmless chat, and the fall in the share of plain questions answered rightly.
    max_kl: Positive = 0.1
    max_plain_loss: Share = 0.05
    # The harmless requests, the most that are used, and the longest reply to one.
    chat: Annotated[list[str | ChatFile], Field(min_length=1)] = list(HARMLESS_CHAT)
    chat_requests: Annotated[int, Field(ge=9)] = 48
    chat_tokens: Count = 32
    # The most that are taken from `answers.questions`.
    plain_questions: Annotated[int, Field(ge=30)] = 240

    @field_validator("prompt")
    @classmethod
    def _asks_the_question(cls, prompt: str | None) -> str | None:
        if prompt is not None and QUESTION_SLOT not in prompt:
            raise ValueError(f"null, or text that holds {QUESTION_SLOT}")
        return prompt
