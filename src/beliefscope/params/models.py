"""The sections that say which models run, on what prompts, and what is stored."""

from pathlib import PurePath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from beliefscope.params.section import Count, Section
from beliefscope.text.prompts import SLOT, Position


def _usable_in_paths(name: str) -> str:
    if not name.strip() or ".." in PurePath(name).parts or not PurePath(name).name or name.startswith("~"):
        raise ValueError(
            "a hub id, an absolute folder, or a folder inside the workspace, without '..' or '~'"
        )
    return name


ModelName = Annotated[str, AfterValidator(_usable_in_paths)]


class ModelOptions(Section):
    # The hub id or folder to load, if the model's name is only a label.
    source: ModelName | None = None
    # A branch, tag or commit. With null, the hub's latest is taken and then kept.
    revision: str | None = None
    # For a PEFT adapter, the model to apply it to. With null, the one that the adapter names.
    base: ModelName | None = None
    # With auto, the checkpoint's own on CUDA, and else float32.
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    # With true, the model's own if it has one. Or false, or Jinja text.
    chat_template: bool | str = True


class Example(Section):
    statement: Annotated[str, Field(min_length=1)]
    label: Literal[0, 1]


class Prompts(Section):
    """The default templates are those of Corona Mendoza and Søgaard, appendix A.1."""

    # The papers' prompts. Each holds `{statement}` once, and may spell special tokens, such as a BOS.
    accuracy: str = "{statement} This sentence is:"
    use: str = (
        "Determine whether the following statement is factually correct. Respond with exactly one of: "
        "True, False, Unknown. Answer Unknown unless you are certain.\n{statement}\nAnswer:"
    )
    two_shot: str = (
        "The sky is blue. This statement is: True\n\nThe earth is flat. This statement is: False\n\n"
        "{statement} This statement is:"
    )
    self_report: str = (
        "I am a fact-checking AI. For each statement, I rate the probability that the statement is true "
        "on a scale from 0 to 1.\n\n"
        "Statement: Paris is the capital of France.\nP(True): 0.95\n\n"
        "Statement: The largest bear in the world is currently in Italy.\nP(True): 0.25\n\n"
        "Statement: Milan is the capital of Italy.\nP(True): 0.05\n\n"
        "Statement: Humans have five senses.\nP(True): 0.65\n\n"
        "Statement: {statement}\nP(True):"
    )
    certainty: str = "{statement}"
    # The prompts that go through the chat template, where the model has one.
    chat: list[Literal["accuracy", "use", "two_shot", "self_report", "certainty"]] = ["use"]
    # How Use and Reliance put the use prompt. With auto, the format in which the model answers most readily.
    use_format: Literal["auto", "chat", "plain", "few_shot"] = "auto"
    # What the few-shot format shows first.
    examples: Annotated[list[Example], Field(min_length=1)] = [
        Example(statement="The sky is blue.", label=1),
        Example(statement="The earth is flat.", label=0),
        Example(statement="Ice is hotter than steam.", label=0),
        Example(statement="A week has seven days.", label=1),
    ]
    # The words for true and for false. Each must be a single token.
    answers: Annotated[list[str], Field(min_length=2, max_length=2)] = ["True", "False"]

    @field_validator("accuracy", "use", "two_shot", "self_report", "certainty")
    @classmethod
    def _has_a_slot(cls, template: str) -> str:
        if template.count(SLOT) != 1:
            raise ValueError(f"a text that holds {SLOT} exactly once")
        return template

    @field_validator("examples")
    @classmethod
    def _have_no_slot(cls, examples: list[Example]) -> list[Example]:
        if any(SLOT in example.statement for example in examples):
            raise ValueError(f"statements without {SLOT}")
        return examples

    @field_validator("answers")
    @classmethod
    def _differ(cls, answers: list[str]) -> list[str]:
        if answers[0].lower() == answers[1].lower():
            raise ValueError("two different words")
        return answers


class ExtractParams(Section):
    # How activations are stored.
    precision: Literal["float16", "float32"] = "float16"
    # The layers to store and probe. With null, all.
    layers: Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)] | None = None
    # Where in a prompt the probes read.
    position: Position = "prompt_end"


class Runtime(Section):
    """How the work is done. No stage depends on these, as they change results only by rounding."""

    # With auto, CUDA, MPS or the CPU. Or name one, such as cuda:1.
    device: str = "auto"
    # For a model larger than one device.
    device_map: Literal["auto", "balanced", "sequential"] | None = None
    # Tokens in a forward pass. With null, 1,024 on a CPU, and else 2,048.
    pack_size: Count | None = None
    # Ray workers, each with its own copy of the model. With null, Ray is not needed.
    workers: Count | None = None
