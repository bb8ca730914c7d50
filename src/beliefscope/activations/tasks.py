"""One way of putting statements to a model, and what is kept of its response."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self, get_args

from beliefscope.errors import InputError
from beliefscope.sites import KINDS
from beliefscope.text.prompts import POSITIONS, SLOT, TURN_SLOT

if TYPE_CHECKING:
    from beliefscope.params.file import Params

Output = Literal[
    "activations",  # at the task's position
    "answer",  # P(True) and P(False) as the next token
    "activations_and_answer",
    "reply",  # the next few tokens, enough for a number
    "text",  # what the model writes, with its log-probability
    "likelihood",  # the log-probability of the statement alone
    "embedding",  # BERT's, in place of the model's activations
]
Moment = Literal["before", "after"]  # just before a generated text, and at its last token
TEXT_SLOT = "{text}"
WITHOUT_PROMPT = ("likelihood", "embedding")


@dataclass(frozen=True)
class Task:
    """Its results are kept in a store of the same name."""

    name: str
    template: str = ""  # holds {statement}; by default, the text of `prompt`
    prompt: str = "accuracy"  # a key under `prompts` in params.yaml
    output: Output = "activations"
    chat: bool | None = None  # whether to use the chat template; by default, if `prompts.chat` lists `prompt`
    position: str = ""  # where activations are read; by default, extract.position
    kinds: tuple[str, ...] = KINDS  # the kinds of site whose activations are kept
    depths: tuple[float, ...] = ()  # if given, only the residuals at these shares of the depth are kept
    random_weights: bool = False
    as_claim: bool = (
        False  # whether a statement is put as the detector puts it, with only the context that it needs
    )

    # For the output "text".
    max_tokens: int = 32  # with those of any reasoning
    short: bool = False  # if so, the text ends with its line, and its closing punctuation does not count
    seed: int | None = None  # with one, the text is sampled at temperature 1. Without, it is greedy
    moments: tuple[Moment, ...] = ()  # at which activations are kept

    # A task may rest on the text that an earlier one generated for the rows with the same ids.
    after: str = ""  # that task's name
    joined: str = f"{SLOT} {TEXT_SLOT}"  # how a row's statement and that text make the new statement

    def __post_init__(self) -> None:
        for name in ("kinds", "depths", "moments"):  # a task must be hashable, even if it is given lists
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value))
        if not self.name.replace("_", "").isalnum():
            raise InputError(f"A task's name is {self.name!r}; allowed: letters, digits and underscores.")
        for what, given, allowed in (
            ("output", [self.output], get_args(Output)),
            ("position", [self.position] if self.position else [], POSITIONS),
            ("kind", self.kinds, KINDS),
            ("moment", self.moments, get_args(Moment)),
        ):
            if unknown := [value for value in given if value not in allowed]:
                raise InputError(
                    f"The task {self.name} has the {what} {unknown[0]!r}; allowed: {', '.join(allowed)}."
                )
        if fault := self._fault():
            raise InputError(f"The task {self.name} {fault}.")

    def _fault(self) -> str:
        if self.template and self.output in WITHOUT_PROMPT:
            return (
                f"cannot have a template, since its {self.output} is that of the statement alone. "
                "Put the whole text in the rows' `statement`"
            )
        if self.template and self.template.count(SLOT) != 1:
            return f"needs a template that holds {SLOT} exactly once"
        if self.template.count(TURN_SLOT) > 1 or (
            self.output == "text" and self.template.find(TURN_SLOT) > 0
        ):
            return f"may hold {TURN_SLOT} once and, if it generates text, only at the start of its template"
        if TEXT_SLOT not in self.joined:
            return f"needs {TEXT_SLOT} in `joined`"
        if self.max_tokens < 1 or not all(0 < depth <= 1 for depth in self.depths):
            return "needs max_tokens of at least 1, and depths above 0 and up to 1"
        if self.random_weights and self.output != "activations":
            return "has random weights, so its output must be activations"
        return ""

    @property
    def stage(self) -> str:
        """The stage that computes it."""
        if self.output == "text" or self.after:
            return "ask"
        return "extract" if self.output == "activations" else "elicit"

    @property
    def reads_answer(self) -> bool:
        return self.output in ("answer", "activations_and_answer")

    def resolved(self, params: "Params") -> Self:
        """This task, with the settings that it leaves open taken from params.yaml."""
        if self.output in WITHOUT_PROMPT:
            return self
        return replace(
            self,
            template=self.template or getattr(params.prompts, self.prompt),
            chat=self.prompt in params.prompts.chat if self.chat is None else self.chat,
            position=self.position or params.extract.position,
        )

    def prefix(self, moment: str = "") -> str:
        """How the names of a generated text's arrays begin: with whatever changes the text, besides the prompt."""
        parts = [f"{'answer' if self.short else 'text'}{self.max_tokens}"]
        if self.seed is not None:
            parts.append(f"seed{self.seed}")
        if moment:
            parts.append(moment)
        return "/".join(parts) + "/"


# The activations that the sweep reads, and so most experiments.
ACCURACY_PROMPT = Task("accuracy")
