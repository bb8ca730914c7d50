"""The prompts for all sentences of a passage, in time and memory that grow only in step with its length.

The last sentence's prompt is the trunk. Every other prompt follows it up to about the end of its own sentence, so
only a window around that sentence is tokenised, and spliced on where its tokens agree with the trunk's.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from beliefscope.lm.engine.pooling import Span, span_of
from beliefscope.lm.engine.tokens import EDGE, Encoder, Tokenise, read_span, token_span
from beliefscope.lm.engine.trie import Branch, Tokens
from beliefscope.text.context import continued
from beliefscope.text.passages import Passage
from beliefscope.text.prompts import CONTEXT_SLOT, Position

FEW_SENTENCES = 12  # up to this many get whole prompts, which can share passes with those of other passages
WINDOW = 16  # the tokens before a sentence that are tokenised again with it
OVERLAP = 4  # the tokens in a row on which a window must agree with the trunk


def encode_passage(
    encoder: Encoder,
    template: str,
    passage: Passage,
    wordings: Sequence[str],
    *,
    chat: bool,
    position: Position,
    check_lengths: Callable[[Sequence[int]], None],
) -> Sequence[Tokens]:
    """[sentence] the tokens that `encoder.encode` gives for each wording in its sentence's place.

    `check_lengths` sees the last sentence's prompt first, so that a text that is too long is refused at once.
    """
    last = passage.statement(-1, wordings[-1])
    check_lengths([len(encoder.encode(template, [last], chat=chat)[0])])
    if len(wordings) > FEW_SENTENCES and (
        branches := _branches(encoder, template, passage, wordings, chat, position)
    ):
        return branches
    statements = [passage.statement(index, wording) for index, wording in enumerate(wordings)]
    return encoder.encode(template, statements, chat=chat, position=position)


def _branches(
    encoder: Encoder, template: str, passage: Passage, wordings: Sequence[str], chat: bool, position: Position
) -> list[Branch] | None:
    """None if the chat template rewrites the text, or there are no offsets."""
    written, is_chat = encoder.write(
        template, passage.statement(-1, wordings[-1]), encoder.chats(chat), locate=True
    )
    text, tokenise = encoder.literally(written)
    indent = len(passage.text) - len(passage.text.lstrip())
    earlier = passage.text[indent : passage.spans[-1][0]].rstrip()
    before, *rest = text.split(EDGE)
    if len(rest) != 2 or (origin := before.rfind(earlier)) < 0:
        return None
    whole, between, after = before + "".join(rest), before[origin + len(earlier) :], rest[1]
    if "offset_mapping" not in (encoded := tokenise(whole, True)):
        return None
    trunk = _Trunk(whole, encoded, encoder.lead_for(encoded["input_ids"], is_chat), tokenise)
    # Nothing of the passage precedes its first sentence, so that prompt may have no part for a context.
    (first,) = encoder.encode(template, [passage.statement(0, wordings[0])], chat=chat, position=position)
    found = [Branch(trunk.tokens, 0, first, span_of(first))]
    for ((previous, _), (start, _)), wording in zip(pairwise(passage.spans), wordings[1:], strict=True):
        said = passage.text[previous:start]
        end = previous + len(said.rstrip())
        gap = between if CONTEXT_SLOT in template else continued(said)[end - previous :]
        branch, span = trunk.branch(origin + end - indent, gap, wording, after)
        found.append(branch.read_at(read_span(span, len(branch), position)))
    return found


class _Trunk:
    def __init__(self, text: str, encoded: Mapping[str, Any], lead: list[int], tokenise: Tokenise) -> None:
        self._text, self._tokenise, self._lead = text, tokenise, len(lead)
        self._ids: list[int] = encoded["input_ids"]
        self._starts = [start for start, _ in encoded["offset_mapping"]]
        self.tokens = lead + self._ids

    def branch(self, cut: int, gap: str, sentence: str, after: str) -> tuple[Branch, Span]:
        """The prompt that has the trunk's first `cut` characters and then these texts, and the sentence's tokens."""
        window, join = WINDOW, None
        while join is None:
            first = bisect_left(self._starts, cut) - window
            origin = self._starts[first] if first > 0 else 0
            opening = self._text[origin:cut] + gap
            encoded = self._tokenise(text := opening + sentence + after, True)
            start, end = token_span(encoded, text, (len(opening), len(opening) + len(sentence)))
            join = self._join(encoded, origin, start) if origin else (0, 0)
            window *= 4
        ids, (in_trunk, in_window) = encoded["input_ids"], join
        shift = in_trunk - in_window
        while (
            in_window < min(len(ids), len(self._ids) - shift)
            and ids[in_window] == self._ids[in_window + shift]
        ):
            in_window += 1
        shift += self._lead
        return Branch(self.tokens, in_window + shift, ids[in_window:]), (start + shift, end + shift)

    def _join(self, encoded: Mapping[str, Any], origin: int, sentence_start: int) -> tuple[int, int] | None:
        """A token's index in the trunk and in the window, from which both split the same characters alike.

        The window's first tokens are passed over, since a tokenizer may treat the start of a text specially.
        """
        ids, starts = encoded["input_ids"], [origin + start for start, _ in encoded["offset_mapping"]]
        for own in range(OVERLAP, sentence_start - OVERLAP):
            other = bisect_left(self._starts, starts[own])
            ours, theirs = slice(own, own + OVERLAP), slice(other, other + OVERLAP)
            opens_character = starts[own - 1] < starts[own]  # the bytes of one character share their offset
            if opens_character and ids[ours] == self._ids[theirs] and starts[ours] == self._starts[theirs]:
                return other, own
        return None
