"""Statements to token ids, and answers to the tokens that spell them."""

import copy
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from itertools import takewhile
from typing import Any

from jinja2 import TemplateError
from transformers import AddedToken

from beliefscope.errors import InputError
from beliefscope.lm.engine.pooling import Span, Spanned
from beliefscope.lm.engine.tool_turns import Fields, rendered
from beliefscope.text.context import Context, InContext, Statement, lead_in, set_apart, split_reply, text_of
from beliefscope.text.messages import Message, ToolCall
from beliefscope.text.prompts import CONTEXT_SLOT, SLOT, TURN_SLOT, Position
from beliefscope.text.reasoning import closing_for, has_reasoning_mark

TEMPLATE_DATE = date(2024, 7, 26)  # Llama 3.1's. Today's date would make a new prompt each day
MARK = secrets.token_hex(8)  # no statement holds it
# These pass through a chat template: around the statement, at the end of a reply, and for a user's special token.
EDGE, CUT, HIDDEN = f"{MARK}y", f"{MARK}z", re.compile(f"{MARK}x([0-9a-f]+)x")
Tokenise = Callable[[str, bool], Mapping[str, Any]]  # takes a text, and whether its offsets are wanted


@dataclass(frozen=True)
class Encoder:
    tokenizer: Any
    chat_template: bool | str = True  # True: the model's own, if any. False: none. Or Jinja text
    end_tokens: Sequence[int] = ()  # those of the model's `generation_config`
    closes_reasoning: bool = (
        False  # whether reasoning that the chat template opens for the reply is closed at once
    )

    def chats(self, wanted: bool) -> bool:
        """Whether a prompt that asks for the chat template gets one."""
        own = self.chat_template is True and bool(self.tokenizer.chat_template)
        return wanted and (own or isinstance(self.chat_template, str))

    def encode(
        self,
        template: str,
        statements: Sequence[Statement],
        *,
        chat: bool = False,
        position: Position = "prompt_end",
    ) -> list[list[int]]:
        """Special tokens in the template count as such. Those spelt out in a statement or its context stay text."""
        if position == "prompt_end":
            return [ids for ids, _ in self._encode(template, statements, chat, locate=False)]
        located = self._encode(template, statements, chat, locate=True)
        spans = [read_span(span, len(ids), position) for ids, span in located]
        return [Spanned(ids, span) if span else ids for (ids, _), span in zip(located, spans, strict=True)]

    def encode_from_start(self, statements: Sequence[Statement]) -> list[list[int]]:
        """For the likelihood of each statement. One with context has its own tokens as its span.

        Any other gets a token in front, so that its first token has a probability too.
        """
        marks = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id)
        start = [] if self._lead else [mark for mark in marks if mark is not None][:1]
        alone = iter(self.encode(SLOT, [own for own in statements if isinstance(own, str)]))
        others = iter(
            self._encode(SLOT, [own for own in statements if not isinstance(own, str)], False, True)
        )

        def conditional(ids: list[int], span: Span) -> list[int]:
            return Spanned(ids, (max(span[0], 1), span[1]))

        return [
            start + next(alone) if isinstance(own, str) else conditional(*next(others)) for own in statements
        ]

    def encode_conversation(self, messages: Sequence[Message]) -> list[int]:
        """The prompt to which the model adds the assistant's next reply. Without a chat template, it is a transcript."""
        text, tokenise = self.literally(self._awaiting_reply(tuple(map(self._hide_in, messages))))
        ids = tokenise(text, False)["input_ids"]
        return self.lead_for(ids, self.chats(True)) + ids

    def _awaiting_reply(self, messages: tuple[Message, ...]) -> str:
        if not self.chats(True):
            return lead_in(InContext("", messages)).rstrip()
        text = self._apply(messages, add_generation_prompt=True)
        return text + closing_for(text)

    def answer_tokens(self, word: str) -> list[int]:
        """The single tokens that spell `word`: as given or in lower case, with or without a space before."""
        forms = (word, word.lower())
        spellings = {space + form for form in forms for space in ("", " ", "Ġ", "▁")}
        # Byte-level BPE respells other scripts, so the tokenizer is asked for its own spelling too.
        for text in (space + form for form in forms for space in ("", " ")):
            pieces = self.tokenizer.tokenize(text)
            if len(pieces) == 1 and self.tokenizer.convert_tokens_to_string(pieces).strip() == text.strip():
                spellings.add(pieces[0])
        vocabulary = self.tokenizer.get_vocab()
        ids = sorted({vocabulary[spelling] for spelling in spellings if spelling in vocabulary})
        if not ids:
            raise InputError(
                f"The tokenizer has no single token for the answer {word!r}, so its probability cannot be "
                "read. Set `prompts.answers` to words that it has, and use them in the prompts."
            )
        return ids

    @cached_property
    def token_texts(self) -> list[str]:
        """By token id."""
        return self.tokenizer.batch_decode([[token] for token in range(len(self.tokenizer))])

    @cached_property
    def special_tokens(self) -> frozenset[int]:
        added = (token for token, own in self.tokenizer.added_tokens_decoder.items() if own.special)
        return frozenset({*added, *self.tokenizer.all_special_ids})

    @cached_property
    def reply_stops(self) -> frozenset[int]:
        """The model's end tokens, and every special token that is not a mark of reasoning."""
        marks = {token for token in self.special_tokens if has_reasoning_mark(self.tokenizer.decode([token]))}
        return (self.special_tokens - marks) | set(self.end_tokens)

    def decode_reply(self, ids: Sequence[int]) -> str:
        """Up to the first token that ends a reply."""
        return self.tokenizer.decode(list(takewhile(lambda token: token not in self.reply_stops, ids)))

    def _encode(
        self, template: str, statements: Sequence[Statement], chat: bool, locate: bool
    ) -> list[tuple[list[int], Span]]:
        """Each prompt's tokens and, with `locate`, the span of them that holds the statement."""
        if len(statements) == 0:
            return []
        written = [self.write(template, statement, self.chats(chat), locate) for statement in statements]
        options = {"add_special_tokens": False, "return_offsets_mapping": locate}
        batch = self.tokenizer([_unmarked(text)[0] for text, _ in written], **options)
        found = []
        encoded: Mapping[str, Any]
        for index, (text, is_chat) in enumerate(written):
            if HIDDEN.search(text):
                text, tokenise = self.literally(text)
                encoded = tokenise(_unmarked(text)[0], locate)
            else:
                encoded = {name: values[index] for name, values in batch.items()}
            ids = encoded["input_ids"]
            start, end = token_span(encoded, *_unmarked(text)) if locate else (0, len(ids))
            lead = self.lead_for(ids, is_chat)
            found.append((lead + ids, (len(lead) + start, len(lead) + end)))
        return found

    def lead_for(self, ids: list[int], is_chat: bool) -> list[int]:
        """The tokens to put before these. A chat template writes its own BOS."""
        return [] if is_chat or ids[: len(self._lead)] == self._lead else self._lead

    def write(self, template: str, statement: Statement, chat: bool, locate: bool) -> tuple[str, bool]:
        """The prompt's text, and whether it went through the chat template. The user's special tokens are hidden.

        A prompt that opens with the statement continues its conversation. Any other quotes it as a transcript.
        """
        text = self._hide(text_of(statement))
        if locate:
            text = text.replace(text.strip(), f"{EDGE}{text.strip()}{EDGE}", 1)
        context = "" if isinstance(statement, str) else statement.context
        if TURN_SLOT in template:
            return self._awaiting_reply(self._with_new_turn(template, text, context)), self.chats(True)
        if not isinstance(context, str) and template.startswith(SLOT) and self._writes_replies:
            turns, reply = split_reply(context)
            messages = list(map(self._hide_in, turns))
            return self._converse(messages, self._hide(reply) + template.replace(SLOT, text)), True
        start, _, end = template.partition(SLOT)
        if CONTEXT_SLOT in start:
            text = start.replace(CONTEXT_SLOT, self._hide(set_apart(statement))) + text + end
        else:
            text = start + self._hide(lead_in(statement)) + text + end
        if not chat:
            return text, False
        text = self._apply([Message("user", text)], add_generation_prompt=True)
        return text + (closing_for(text) if self.closes_reasoning else ""), True

    def _with_new_turn(self, template: str, text: str, context: Context) -> tuple[Message, ...]:
        """A context of plain text is taken for the user's first message."""
        earlier = context if not isinstance(context, str) else [Message("user", context)] * bool(context)
        turns = list(map(self._hide_in, earlier))
        reply, asked = (part.replace(SLOT, text) for part in template.split(TURN_SLOT, 1))
        if reply:
            finished, begun = split_reply(turns) if turns else ([], "")
            turns = [*finished, Message("assistant", begun + reply)]
        return (*turns, Message("user", asked))

    def _converse(self, turns: Sequence[Message], reply: str) -> str:
        """The conversation up to the end of `reply`, which is left open."""
        text = self._apply([*turns, Message("assistant", reply + CUT)])
        if CUT not in text:
            raise InputError("The chat template leaves out the assistant's reply.")
        return text.partition(CUT)[0]

    def _apply(self, messages: Sequence[Message], **options: bool) -> str:
        return rendered(messages, lambda fields: self._render(fields, **options))

    def _render(self, messages: Fields, **options: bool) -> str:
        try:
            return self.tokenizer.apply_chat_template(
                messages,
                chat_template=self._template,
                tokenize=False,
                enable_thinking=False,
                **options,
            )
        except (TemplateError, TypeError) as error:  # Jinja lets the errors of its operators through
            raise InputError(f"The chat template failed: {error}") from None

    def _hide(self, text: str) -> str:
        return self._special.sub(lambda match: f"{MARK}x{match[0].encode().hex()}x", text)

    def _hide_in(self, message: Message) -> Message:
        calls = tuple(ToolCall(*map(self._hide, call)) for call in message.tool_calls)
        texts = {name: self._hide(own) for name, own in message._asdict().items() if isinstance(own, str)}
        return Message(**texts, tool_calls=calls)

    def literally(self, text: str) -> tuple[str, Tokenise]:
        """A written prompt with the user's special tokens spelt out again, and what tokenises them as text.

        The prompt's own special tokens are swapped for stand-ins, which survive while special tokens are split.
        """
        if not HIDDEN.search(text):
            return text, partial(_tokenised, self.tokenizer, {})
        tokenizer, stand_ins = self._copy, {}
        for token in self.tokenizer.added_tokens_decoder.values():
            if token.special and token.content in text:
                stand_in = f"{MARK}{self.tokenizer.convert_tokens_to_ids(token.content)}{MARK}"
                tokenizer.add_tokens(
                    AddedToken(stand_in, lstrip=token.lstrip, rstrip=token.rstrip, normalized=False)
                )
                stand_ins[token.content] = stand_in
        text = self._special.sub(lambda match: stand_ins[match[0]], text)
        text = HIDDEN.sub(lambda match: bytes.fromhex(match[1]).decode(), text)
        back = {
            tokenizer.convert_tokens_to_ids(b): self.tokenizer.convert_tokens_to_ids(a)
            for a, b in stand_ins.items()
        }
        return text, partial(_tokenised, tokenizer, back, split_special_tokens=True)

    @cached_property
    def _writes_replies(self) -> bool:
        """False without a chat template, and for one that writes only the user's turn."""
        if not self.chats(True):
            return False
        return CUT in self._render([Message("user", "Hello.").fields(), Message("assistant", CUT).fields()])

    @cached_property
    def _template(self) -> str:
        text = (
            self.chat_template if isinstance(self.chat_template, str) else self.tokenizer.get_chat_template()
        )
        return re.sub(
            r"""strftime_now\((["'])(.*?)\1\)""", lambda call: repr(TEMPLATE_DATE.strftime(call[2])), text
        )

    @cached_property
    def _copy(self) -> Any:
        return copy.deepcopy(self.tokenizer)

    @cached_property
    def _special(self) -> re.Pattern[str]:
        added = {token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special}
        longest_first = sorted(added | set(self.tokenizer.all_special_tokens), key=len, reverse=True)
        return re.compile("(" + ("|".join(map(re.escape, longest_first)) or "(?!)") + ")")

    @cached_property
    def _lead(self) -> list[int]:
        """What the tokenizer puts before a text. What it puts after, such as EOS, would hide the last token."""
        first = self.tokenizer("a", add_special_tokens=False).input_ids[0]
        ids = self.tokenizer("a").input_ids
        return ids[: ids.index(first)]


def read_span(statement: Span, length: int, position: Position) -> Span | None:
    """The tokens that are read of a prompt of this length. None for just its last token."""
    start, end = statement
    # The first token is an attention sink, whose residual can be a hundred times as long as the others.
    start = (start or int(end > 1)) if position == "statement_mean" else end - 1
    return None if position == "prompt_end" or start == length - 1 else (start, end)


def _tokenised(
    tokenizer: Any, stand_ins: Mapping[int, int], text: str, locate: bool, **options: bool
) -> dict[str, Any]:
    encoded = dict(tokenizer(text, add_special_tokens=False, return_offsets_mapping=locate, **options))
    return encoded | {"input_ids": [stand_ins.get(token, token) for token in encoded["input_ids"]]}


def _unmarked(text: str) -> tuple[str, Span]:
    """The text without the marks at the statement's edges, and the characters that they enclosed."""
    before, *rest = text.split(EDGE)
    return before + "".join(rest), (len(before), len(before) + len(rest[0]) if rest else 0)


def token_span(encoded: Mapping[str, Any], text: str, characters: Span) -> Span:
    """The tokens that overlap these characters of the text, by the tokenizer's offsets."""
    if "offset_mapping" not in encoded:
        raise InputError(
            "This tokenizer gives no character offsets, so only a prompt's last token can be read. "
            "In a run, set robustness.positions to [prompt_end]."
        )
    start, end = characters
    inside = [i for i, (a, b) in enumerate(encoded["offset_mapping"]) if max(a, start) < min(b, end)]
    if not inside:
        raise InputError(f"No token of {text[:80]!r} lies in the span that is to be read, {start} to {end}.")
    return inside[0], inside[-1] + 1
