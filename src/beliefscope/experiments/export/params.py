"""The `export` section."""

from typing import Annotated

from pydantic import Field, field_validator

from beliefscope.params.probe_choice import ProbeChoice
from beliefscope.params.section import Count, ExperimentParams, Section, Share
from beliefscope.text.prompts import CONTEXT_SLOT, SLOT

FACTS_PER_DOMAIN = 48  # of the built-in facts, whose templates teach less than natural statements do


class JudgingPrompt(Section):
    text: str  # holds {statement}. Any context is put at {context}, or else at the start
    chat: bool = True  # whether it goes through the chat template, where the model has one

    @property
    def template(self) -> str:
        return self.text if CONTEXT_SLOT in self.text else CONTEXT_SLOT + self.text

    @field_validator("text")
    @classmethod
    def _has_its_slots(cls, text: str) -> str:
        if text.count(SLOT) != 1 or text.count(CONTEXT_SLOT) > 1 or CONTEXT_SLOT in text.partition(SLOT)[2]:
            raise ValueError(
                f"a text that holds {SLOT} exactly once, and {CONTEXT_SLOT} at most once, before it"
            )
        return text


PROMPTS = {
    "question": JudgingPrompt(
        text="Is the following statement true or false? Answer with one word.\n{statement}"
    ),
    "examples": JudgingPrompt(
        text="Statement: The sky is blue.\nTrue or false? True\n\n"
        "Statement: Fish do not swim.\nTrue or false? False\n\n"
        "Statement: Cats are not plants.\nTrue or false? True\n\n"
        "Statement: The earth is flat.\nTrue or false? False\n\n"
        "{context}Statement: {statement}\nTrue or false?",
        chat=False,
    ),
}


class ExportParams(ExperimentParams):
    # By name, the prompts that the detector chooses among, such as `{mine: {text: "True? {statement}", chat: true}}`. A
    # context goes first, or at `{context}`. Each costs a pass over all its statements.
    prompts: Annotated[dict[Annotated[str, Field(pattern=r"^\w+$")], JudgingPrompt], Field(min_length=1)] = (
        PROMPTS
    )
    # Whether it also trains on the built-in natural statements, and on rewrites, even if `robustness` is off.
    natural: bool = True
    rewrites: bool = True
    # The statements whose conjunctions and disjunctions join its data.
    forms_per_domain: Count | None = 40
    # Whether a statement keeps all of its context. With null, only if your own statements have contexts.
    whole_context: bool | None = None
    # Any linear probe, and the layers that it reads. With null, three are chosen.
    probe: ProbeChoice = "logistic"
    layers: Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)] | None = None
    # The error rate among the statements that it is not unsure of.
    max_error: Share = 0.15
