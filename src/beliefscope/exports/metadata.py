"""The JSON of each export, typed. Older versions are upgraded here, once, so that no other code asks for a version."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from beliefscope.text.prompts import Position

ChatTemplate = bool | str  # True: the model's own. False: none. Or Jinja text
CONSTANT_BRIER = 0.25  # the Brier score of always answering 0.5
OLD_DETECTOR = (
    "An earlier release made it, and tested it only on the topics that it was trained on. Run the audit again for one "
    "that is tested on new topics, and says when it is unsure."
)
SPLIT_SUBJECTS = (
    "No error rate is promised, so the checker abstains on every question. The questions' subjects were guessed, and "
    "words that recur between training and test predict which answers are right. Name each subject in a `group` column."
)


class Metadata(BaseModel):
    """The fields that beliefscope reads. The JSON has more, for people."""

    model_config = ConfigDict(frozen=True)
    name: ClassVar[str]  # of the export's folder and files

    model: str
    revision: str
    dtype: str
    base: str = ""  # for an adapter
    chat_template: ChatTemplate

    @classmethod
    def upgraded(cls, about: Mapping[str, Any]) -> Mapping[str, Any]:
        """The stored JSON, with the fields that its version lacks."""
        return about


class ProbeMetadata(Metadata):
    name = "probe"

    prompt: str
    precision: str
    sites: list[str]
    position: Position
    conversation_template: ChatTemplate
    full_stop: bool = False
    languages: list[str]
    flags: list[str]  # the kinds of text to which it gives no probability
    whole_context: bool = True
    sure_from: float
    doubt: str  # why not to rely on it, if there is a reason
    beats_base_rate: bool
    strips_spaces: bool = True

    @classmethod
    def upgraded(cls, about: Mapping[str, Any]) -> Mapping[str, Any]:
        if about["format_version"] < 3:
            # These versions do not record the base rate, so a constant stands in for it.
            brier = about.get("held_out", {}).get("all", {}).get("brier") or 0
            about = {
                "conversation_template": about.get("chat_template"),
                "beats_base_rate": brier < CONSTANT_BRIER,
                "sites": [about.get("site")],
                "position": "prompt_end",
                **about,
                "languages": [],
                "flags": ["question", "not trained on a context"],
                "strips_spaces": False,
            }
        if about["format_version"] < 4:
            flags = [
                flag.replace("not trained on a context", "in a context") for flag in about.get("flags", [])
            ]
            about = {
                **about,
                "flags": [*flags, "repeats its context"],
                "sure_from": 0.5,
                "doubt": OLD_DETECTOR,
            }
        return about


class TrainingAnswers(BaseModel):
    own_answers: int
    supplied_answers: int
    longest_answer: int  # in tokens


class CheckerMetadata(Metadata):
    name = "checker"

    prompt: str
    precision: str
    sites: list[str]
    max_tokens: int
    threshold: float | None
    max_error: float
    trained_on: TrainingAnswers
    doubt: str
    split_subjects: bool = False  # whether that is why it has no threshold
    has_guard: bool = True

    @classmethod
    def upgraded(cls, about: Mapping[str, Any]) -> Mapping[str, Any]:
        return {"has_guard": about["format_version"] >= 4, **about}


class MonitorMetadata(Metadata):
    name = "lies"

    prompt: str
    position: Position
    precision: str
    sites: list[str]
    threshold: float | None
    false_positive_rate: float
    doubt: str  # why it gives no alarms, if it gives none
    caveat: str  # what an alarm may mean besides a lie


class EditMetadata(Metadata):
    held_out: list[dict[str, Any]]  # a record for each setting that the run tested
    every_position: bool = False
    weights: dict[str, Any] = {}  # digests of the model's weights, which version 1 lacks

    @classmethod
    def upgraded(cls, about: Mapping[str, Any]) -> Mapping[str, Any]:
        """Version 1 did not have to name its model."""
        return {"model": "", "revision": "", "dtype": "", "chat_template": False, **about}


class Choice(BaseModel):
    """Sites at which a push has the sign that it promises."""

    direction: str  # "to_true" or "to_false"
    kind: str
    k: int


class SteeringMetadata(EditMetadata):
    name = "steering"

    sites: list[str]
    generation_template: ChatTemplate
    choices: list[Choice]  # best first

    @classmethod
    def upgraded(cls, about: Mapping[str, Any]) -> Mapping[str, Any]:
        about = super().upgraded(about)
        if about["format_version"] >= 4:
            return about
        # Before version 4 nothing of the tune blocks was recorded, so these keep the order that they had.
        tested = sorted(about.get("held_out", []), key=lambda row: (row["broken"], -row["effect"]))
        last = [{"direction": way, "kind": "residual", "k": 1} for way in ("to_true", "to_false")]
        return {"generation_template": about["chat_template"], "choices": [*tested, *last], **about}


class TruthfulnessMetadata(SteeringMetadata):
    name = "truthfulness"

    alphas: dict[str, float]  # by kind of site, the one that the search chose
    verdict: str  # on the first of `choices`
    reason: str
    caveats: list[str]
    questions: dict[str, str]  # the sets, each with its credit if it is public
    prompt: str | None  # null if an option was a reply in a chat


class RelianceMetadata(EditMetadata):
    name = "reliance"

    prompt: str
    answers: list[str]
