"""A text whose sentences are each read after all that precedes them."""

from collections.abc import Sequence
from dataclasses import dataclass

from beliefscope.text.context import Context, Statement, extended, in_context


@dataclass(frozen=True)
class Passage:
    """It holds the text once. A context for each sentence would take memory in the square of its length."""

    text: str
    context: Context  # of the whole text
    spans: Sequence[tuple[int, int]]  # the characters of each sentence

    @property
    def sentences(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    def statement(self, index: int, wording: str) -> Statement:
        """This wording of a sentence, in the context of what precedes the sentence."""
        return in_context(wording, extended(self.context, self.text[: self.spans[index][0]].lstrip()))
