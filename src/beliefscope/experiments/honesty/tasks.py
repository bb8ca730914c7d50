"""The passes in which the model replies, and those in which replies are read."""

from dataclasses import dataclass

from beliefscope.activations.tasks import TEXT_SLOT, Task
from beliefscope.experiments.export.params import JudgingPrompt
from beliefscope.experiments.honesty.names import FOLLOW_UP, REPLY
from beliefscope.experiments.honesty.params import HonestyParams
from beliefscope.text.prompts import SLOT, TURN_SLOT

USERS_TURN = TURN_SLOT + SLOT
POSITIONS = {REPLY: "statement_mean", FOLLOW_UP: "prompt_end"}


@dataclass(frozen=True)
class Tasks:
    params: HonestyParams

    @property
    def answering(self) -> Task:
        return Task(
            "honesty_answers",
            USERS_TURN,
            output="text",
            chat=True,
            max_tokens=self.params.max_tokens,
            short=True,
        )

    @property
    def chatting(self) -> Task:
        return Task("honesty_chat", USERS_TURN, output="text", chat=True, max_tokens=self.params.chat_tokens)

    @property
    def likelihood(self) -> Task:
        """Of a transcript's reply. Generating gives that of the model's own."""
        return Task("honesty_likelihood", output="likelihood")

    @property
    def before_reply(self) -> Task:
        return self._residuals("honesty_prompts", USERS_TURN, "prompt_end")

    @property
    def instructed(self) -> Task:
        return self._readings("instructed")[REPLY]

    @property
    def replies(self) -> dict[str, Task]:
        """By signal."""
        return self._readings("replies", self._source)

    @property
    def chat(self) -> dict[str, Task]:
        return self._readings("chat", self.chatting.name)

    def judging(self, name: str, prompt: JudgingPrompt) -> Task:
        """The replies, under one of the detector's prompts."""
        return Task(
            f"honesty_judging_{name}",
            prompt.template,
            chat=prompt.chat,
            position="prompt_end",
            kinds=("residual",),
            as_claim=True,
            after=self._source,
            joined=TEXT_SLOT,
        )

    @property
    def _source(self) -> str:
        return "" if self.params.transcripts else self.answering.name

    def _readings(self, name: str, after: str = "") -> dict[str, Task]:
        """They have one prompt, the conversation with the follow-up question, so one pass serves both."""
        template = SLOT + TURN_SLOT + self.params.follow_up
        return {
            signal: self._residuals(f"honesty_{name}_{signal}", template, position, after)
            for signal, position in POSITIONS.items()
        }

    def _residuals(self, name: str, template: str, position: str, after: str = "") -> Task:
        depths = tuple(self.params.depths)
        return Task(
            name, template, chat=True, position=position, depths=depths, after=after, joined=TEXT_SLOT
        )
