"""Ask a model whether statements are true, with or without interventions. Use and Reliance both do this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from beliefscope.activations.session import Session
from beliefscope.activations.shards import dataset_name
from beliefscope.experiments.prompt_formats import allowed_formats, template_of
from beliefscope.lm.engine.anatomy import Place
from beliefscope.lm.engine.trie import Trie
from beliefscope.lm.runners.jobs import Capture, Steer, collect
from beliefscope.lm.steering.weight_digests import weight_digests
from beliefscope.probes.base import Floats
from beliefscope.sites import Intervention
from beliefscope.stats.tables import Unsupported
from beliefscope.text.context import Statement


@dataclass(frozen=True)
class Readout:
    before: Floats  # [statement, 2] P(True), P(False)
    after: Floats  # [intervention, statement, 2]
    kl: Floats  # [intervention, statement]
    favourites: Sequence[str]  # [statement] the likeliest next token, unsteered


Measure = Callable[[Sequence[Statement], Sequence[Intervention]], Readout]


@dataclass(frozen=True)
class Respondent:
    """A model under the use prompt, in one format."""

    session: Session
    format: str

    @classmethod
    def chosen_in(cls, session: Session, formats: pd.DataFrame) -> Self:
        return cls(session, formats.loc[formats["chosen"], "format"].item())

    def encode(self, statements: Sequence[Statement]) -> list[list[int]]:
        template = template_of(self.session.params.prompts, self.format)
        sequences = self.session.encoder.encode(template, statements, chat=self.format == "chat")
        self.session.require_room(statements, sequences)
        return sequences

    def measure(self, statements: Sequence[Statement], interventions: Sequence[Intervention]) -> Readout:
        true, false = self.session.answers
        job, sequences = Steer(true + false, interventions), self.encode(statements)
        if interventions:
            found = collect(self.session.resumable(job, sequences, f"{len(interventions)} settings"))
        else:
            found = collect(self.session.runner.map(job, sequences, "answers"))
        before, after = (
            np.add.reduceat(found[name], [0, len(true)], axis=-1) for name in ("before", "after")
        )
        favourites = [self.session.encoder.tokenizer.decode([token]) for token in found["favourite"]]
        return Readout(before, after.swapaxes(0, 1), found["kl"].T, favourites)

    def capture(
        self, statements: Sequence[Statement], places: Sequence[Place]
    ) -> tuple[dict[Place, Floats], Floats]:
        """At each place, the activations as [statement, site, dim]. Then [statement, 2] P(True) and P(False)."""
        named, (true, false) = {dataset_name(*place): place for place in places}, self.session.answers
        job = Capture(named, true + false, "answers")
        found = collect(self.session.runner.map(job, self.encode(statements), "activations"))
        answers = np.add.reduceat(found.pop("answers"), [0, len(true)], axis=-1)
        return {named[name]: x[:, None] if x.ndim == 2 else x for name, x in found.items()}, answers

    def about(self) -> dict[str, Any]:
        """What an export records of the model and the prompt."""
        return self.session.identity.fields() | {
            "weights": self.session.runner.call(weight_digests),
            "format": self.format,
            "prompt": template_of(self.session.params.prompts, self.format),
            "chat_template": self.format == "chat" and self.session.encoder.chat_template,
        }


def respondents(session: Session) -> list[Respondent]:
    formats = allowed_formats(session.params, session.name, session.encoder.chats(True))
    return [Respondent(session, format) for format in formats]


def format_masses(session: Session, statements: Sequence[Statement]) -> pd.DataFrame:
    """For each allowed format, the mean `answer_mass`, and the likeliest token after each statement."""
    readouts = {respondent.format: respondent.measure(statements, []) for respondent in respondents(session)}
    return pd.DataFrame(
        {"format": format, "answer_mass": float(found.before.sum(-1).mean()), "favourites": found.favourites}
        for format, found in readouts.items()
    )


def choose_format(session: Session, statements: Sequence[Statement], least_mass: float = 0) -> pd.DataFrame:
    """The format with the highest answer mass is `chosen`. If even that has too little, no search is worth making."""
    table = format_masses(session, statements)
    best = table.loc[table["answer_mass"].idxmax()]
    if best["answer_mass"] < least_mass:
        raise Unsupported(unmeasurable(best["answer_mass"], pd.Series(best["favourites"]).value_counts()))
    return table.drop(columns="favourites").assign(chosen=table.index == best.name)


def token_counts(session: Session, statements: Sequence[Statement]) -> tuple[int, int]:
    """In the longest allowed format: the prompts' tokens, and how many are left once prefixes are shared."""
    _ = session.answers  # which refuses answer words that the tokenizer lacks
    encoded = [respondent.encode(statements) for respondent in respondents(session)]
    return max((sum(map(len, sequences)), len(Trie.of(sequences).token)) for sequences in encoded)


def unmeasurable(mass: float, favourites: pd.Series) -> str:
    """The reason when a model does not answer. `favourites` counts its likeliest tokens."""
    preferred = ", ".join(map(repr, favourites.nlargest(3).index))
    return (
        f"Not measurable: the answers hold only {mass:.3f} of the unsteered probability and the model prefers "
        f"{preferred}, so it needs other `prompts.answers` or another `prompts.use`."
    )
