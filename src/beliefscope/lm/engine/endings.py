"""Which of a model's tokens are its answer: those after any reasoning, up to the end of the turn or the line."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from beliefscope.text.reasoning import has_reasoning_mark, reply_start

LONGEST_MARK = 40  # in characters, of those that open or close reasoning


@dataclass(frozen=True)
class Ending:
    """Where an answer ends."""

    limit: int  # the most tokens, with those of any reasoning
    stops: Sequence[int]  # tokens that end it, and are no part of it
    closers: Sequence[int]  # spaces and punctuation, which do not count at its end
    finals: Sequence[int] = ()  # tokens that end it, and are its last: they hold text and then a line break
    ends: Sequence[int] = ()  # those of the stops that end reasoning too
    texts: Sequence[str] = ()  # by token id. Without them, reasoning is not recognised

    @cached_property
    def sets(self) -> tuple[frozenset[int], ...]:
        """The stops, closers, finals and ends."""
        return tuple(map(frozenset, (self.stops, self.closers, self.finals, self.ends)))


class Progress:
    """Follows one prompt's tokens as they are generated. The answer so far is `tokens[start:end]`."""

    def __init__(self, ending: Ending) -> None:
        self.tokens: list[int] = []
        self.start = self.end = 0
        self.is_finished = False
        self._ending, self._text = ending, ""
        self._reply: int | None = 0  # where the reply starts in the text; None during reasoning

    def add(self, token: int) -> bool:
        """Whether the token is kept. One that is not kept finishes the answer."""
        stops, closers, finals, ends = self._ending.sets
        piece = self._ending.texts[token] if token < len(self._ending.texts) else ""
        text, reply = self._text + piece, self._reply
        awaited_reply = 0 < len(self._text) == reply
        if awaited_reply or has_reasoning_mark(text[-len(piece) - LONGEST_MARK :]):
            reply = reply_start(text)
        is_leading_break = token in stops and "\n" in piece and text.isspace()
        precedes_reply = reply is None or 0 < reply == len(text) or is_leading_break
        if token in ends or (token in stops and not precedes_reply and (reply or 0) <= len(self._text)):
            self.is_finished = True
            return False
        if reply != self._reply or precedes_reply:
            self.start = self.end = len(self.tokens) + precedes_reply
        self.tokens.append(token)
        if not precedes_reply:
            self.end = self.end if token in closers else len(self.tokens)
            self.is_finished = token in finals and "\n" in text[reply:]
        self._text, self._reply = text, reply
        return True
