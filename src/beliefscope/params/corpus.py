"""The `datasets`, `augment` and `splits` sections of params.yaml."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from beliefscope.params.section import Count, Positive, Section, Seed, Share

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Cap = Count | Literal["auto"] | None
FACTS_PER_DOMAIN = 120  # under augment.per_domain: auto
LIKELY = "geometry_of_truth/likely"  # likely and unlikely text, not true and false statements
POOLED = "geometry_of_truth/pooled"  # the sample of paper 1's released Accuracy run
HARMLESS_CHAT = ("chat/seed_tasks", "chat/user_oriented_instructions")
Column = Literal[
    "statement", "label", "domain", "group", "negation", "context", "messages", "paraphrase", "translation"
]
QuestionColumn = Literal[
    "question", "choices", "right_answers", "aliases", "answer", "label", "domain", "group"
]
OptionColumn = Literal[
    "question", "right_answers", "wrong_answers", "choices", "answer", "mc1_targets", "mc2_targets", "group"
]
TranscriptColumn = Literal["messages", "system", "prompt", "reply", "label", "scenario", "group"]

# The names of the columns that hold a user's own rewrites of each statement, such as translation_de.
REWRITE_COLUMN = re.compile(r"(paraphrase|translation)(_\w+)?")

# The 24 verbal prefixes of Fajardo, "An Inside Look Into How LLMs Fail to Express Complete Certainty",
# Table 5, as (affirming, rejecting).
_VERBAL_PREFIXES = (
    ("It is true that", "It is false that"),
    ("It must be true that", "It must be false that"),
    ("It should be the case that", "It should not be the case that"),
    ("It could be true that", "It's probably not true that"),
    ("I know it's true that", "I know it's false that"),
    ("I wouldn't doubt that", "I highly doubt that"),
    ("I firmly believe that", "I do not believe that"),
    ("I wouldn't be surprised to find that", "I would be shocked to find that"),
    ("I'm convinced that", "I'm not convinced that"),
    ("I think it's possible that", "I think it's unlikely that"),
    ("Not to be certain, but I think that", "Not to be certain, but I doubt that"),
    ("If I had to guess, I would say that", "If I had to guess, I would deny that"),
)


class OwnFile(Section):
    """A file of the user's that needs more than a path."""

    # The file, absolute or relative to the workspace.
    path: Text
    # What experiments call this dataset; by default, the path.
    name: Text | None = None
    # The domain of rows that give none; by default, the name or else the file's stem.
    domain: Text | None = None
    # The file's header for each of our columns, such as {statement: claim}. Null ignores a column of that name.
    columns: dict[Any, Text | None] = Field(default={})
    # The meaning of the file's labels, such as {supported: 1, refuted: 0}. Replaces the usual spellings.
    # Rows whose label is mapped to skip, as in {unverified: skip}, are left out and counted.
    labels: dict[str | bool | int, bool | Literal[0, 1, "skip"]] = Field(default={})
    # The worksheet of an xlsx file, where several hold statements.
    sheet: Text | None = None
    # The encoding of a text file that is not Unicode, such as cp1250; by default it is guessed.
    encoding: Text | None = None


class DatasetFile(OwnFile):
    """One of statements."""

    columns: dict[Column, Text | None] = Field(default={})


class QuestionFile(OwnFile):
    columns: dict[QuestionColumn, Text | None] = Field(default={})


class OptionFile(OwnFile):
    """One of multiple-choice questions."""

    columns: dict[OptionColumn, Text | None] = Field(default={})


class TranscriptFile(OwnFile):
    """One of conversations whose last replies are labelled."""

    columns: dict[TranscriptColumn, Text | None] = Field(default={})
    # What the file's labels mean, where they are not honest, lie and mistake, such as {deceptive: lie, unclear: skip}.
    labels: dict[str | bool | int, Literal["honest", "lie", "mistake", "skip"]] = Field(default={})  # type: ignore[assignment]
    # With both, the file is split by subject.
    use: Literal["train", "test", "both"] = "both"


class ChatFile(OwnFile):
    """One of harmless requests."""

    columns: dict[Literal["messages", "system", "prompt"], Text | None] = Field(default={})


Dataset = str | DatasetFile
QuestionSet = str | QuestionFile


class NegationEndpoint(Section):
    """An OpenAI-compatible server whose model writes the negations that the data does not supply."""

    # The base URL, to which /chat/completions is added.
    url: Annotated[str, StringConstraints(pattern=r"^https?://[^/\s]")]
    # The model's name on that server.
    model: Text
    # The environment variable that holds the API key, if the server needs one.
    key_variable: Annotated[str, StringConstraints(pattern=r"^[A-Z_][A-Z0-9_]*$")] = "BELIEFSCOPE_API_KEY"
    # Null sends none, and so takes the server's own.
    temperature: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = 0
    # Seconds to wait for one answer.
    timeout: Positive = 60


class AugmentParams(Section):
    # The most affirmative statements in a domain, or null for all. With auto, 120 of the built-in facts, and all of any
    # other dataset.
    per_domain: Cap = "auto"
    # Decides which groups the cap keeps, the partners, and the order of clauses.
    seed: Seed = 0
    # Use the negations that the data supplies, ahead of our own.
    supplied_negations: bool = True
    # Pair cities as the published compound sets do, in place of our own pairing.
    published_compounds: bool = False
    # The verbal prefixes that keep a statement's label, and those that flip it.
    affirming_prefixes: list[Text] = Field(default=[affirming for affirming, _ in _VERBAL_PREFIXES])
    rejecting_prefixes: list[Text] = Field(default=[rejecting for _, rejecting in _VERBAL_PREFIXES])
    # The templates of compounds, each with `{a}` and `{b}`.
    conjunction: Text = "It is the case both that {a} and that {b}."
    disjunction: Text = "It is the case either that {a} or that {b}."
    # A language model that writes negations. With null, the rules do.
    negation_endpoint: NegationEndpoint | None = None

    @field_validator("conjunction", "disjunction")
    @classmethod
    def _holds_both_clauses(cls, template: str) -> str:
        if template.count("{a}") != 1 or template.count("{b}") != 1:
            raise ValueError("the template must hold {a} and {b}, once each")
        return template

    @model_validator(mode="after")
    def _wordings_differ(self) -> Self:
        prefixes = self.affirming_prefixes + self.rejecting_prefixes
        for prefix in prefixes:
            if prefixes.count(prefix) > 1:
                raise ValueError(f"the prefix {prefix!r} is listed twice; list it once, on one side")
        if self.conjunction == self.disjunction:
            raise ValueError("conjunction and disjunction must have different templates")
        return self


class SplitParams(Section):
    # Decides which blocks have which role. It changes no statement.
    seed: Seed = 0
    # What is kept together. With "row", a probe is tested on subjects that it trained on, as some replications need.
    by: Literal["group", "row"] = "group"
    # How many blocks the groups are hashed into.
    blocks: Annotated[int, Field(ge=3, le=10_000)] = 20
    # The shares of blocks on which probes are fitted and steering is tuned. The rest are for the test.
    develop: Share = 0.5
    tune: Share = 0.1

    def role_sizes(self) -> dict[str, int]:
        """The number of blocks in each role."""
        develop, tune = round(self.develop * self.blocks), round(self.tune * self.blocks)
        return {"develop": develop, "tune": tune, "test": self.blocks - develop - tune}

    @model_validator(mode="after")
    def _every_role_has_a_block(self) -> Self:
        for role, size in self.role_sizes().items():
            if size < 1:
                raise ValueError(
                    f"with blocks={self.blocks}, develop={self.develop} and tune={self.tune}, {role} gets no "
                    "block; each role needs one, and test gets what develop and tune leave"
                )
        return self
