"""Statements to token ids, and answers to the tokens that spell them."""

import copy
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import takewhile
from typing import Any

from jinja2 import TemplateError
from transformers import AddedToken

from beliefscope.errors import InputError
from beliefscope.prompts import SLOT

TEMPLATE_DATE = date(2024, 7, 26)  # Llama 3.1's. Today's date would make a new prompt each day
MARK = secrets.token_hex(8)  # no statement holds it


@dataclass(frozen=True)
class Encoder:
    tokenizer: Any
    chat_template: bool | str = True  # True: the model's own, if any. False: none. Or Jinja text

    def chats(self, wanted: bool) -> bool:
        """Whether a prompt that asks for the chat template gets one."""
        own = self.chat_template is True and bool(self.tokenizer.chat_template)
        return wanted and (own or isinstance(self.chat_template, str))

    def encode(self, template: str, statements: Sequence[str], *, chat: bool = False) -> list[list[int]]:
        """Special tokens in the template count as such. Those spelt out in a statement stay text."""
        if len(statements) == 0:
            return []
        chat = self.chats(chat)
        texts = [self._frame(template.replace(SLOT, statement), chat) for statement in statements]
        encoded = self.tokenizer(texts, add_special_tokens=False).input_ids
        for index, statement in enumerate(statements):
            if self._special.search(statement):
                encoded[index] = self._encode_literally(self._frame(template, chat), statement)
        # A chat template writes its own BOS.
        lead = [] if chat else self._lead
        return [ids if ids[: len(lead)] == lead else lead + ids for ids in encoded]

    def encode_from_start(self, statements: Sequence[str]) -> list[list[int]]:
        """With a token in front, so that the statement's own first token gets a probability too."""
        marks = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id)
        start = [] if self._lead else [mark for mark in marks if mark is not None][:1]
        return [start + ids for ids in self.encode(SLOT, statements)]

    def answer_tokens(self, word: str) -> list[int]:
        """The single tokens that spell `word`: as given or in lower case, with or without a space before."""
        spellings = {space + form for form in (word, word.lower()) for space in ("", " ", "Ġ", "▁")}
        for text in (
            word,
            f" {word}",
            word.lower(),
            f" {word.lower()}",
        ):  # byte-level BPE respells other scripts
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

    def decode_reply(self, ids: Sequence[int]) -> str:
        """Up to the first special token, such as the end of a turn."""
        special = set(self.tokenizer.all_special_ids)
        return self.tokenizer.decode(list(takewhile(lambda token: token not in special, ids)))

    def _frame(self, text: str, chat: bool) -> str:
        if not chat:
            return text
        try:
            return self.tokenizer.apply_chat_template(
                [{"role": "user", "content": text}],
                chat_template=self._template,
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
            )
        except TemplateError as error:
            raise InputError(f"The chat template failed: {error}") from None

    def _encode_literally(self, frame: str, statement: str) -> list[int]:
        """The frame's special tokens are swapped for stand-ins, which survive while special tokens are split."""
        tokenizer, stand_ins = self._copy, {}
        for token in self.tokenizer.added_tokens_decoder.values():
            if token.special and token.content in frame:
                stand_in = f"{MARK}{self.tokenizer.convert_tokens_to_ids(token.content)}{MARK}"
                tokenizer.add_tokens(
                    AddedToken(stand_in, lstrip=token.lstrip, rstrip=token.rstrip, normalized=False)
                )
                stand_ins[token.content] = stand_in
        text = self._special.sub(lambda match: stand_ins[match[0]], frame).replace(SLOT, statement)
        back = {
            tokenizer.convert_tokens_to_ids(b): self.tokenizer.convert_tokens_to_ids(a)
            for a, b in stand_ins.items()
        }
        return [
            back.get(i, i)
            for i in tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids
        ]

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
