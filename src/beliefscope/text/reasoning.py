"""Tell a reasoning model's thoughts from what it says after them."""

import re
from typing import NamedTuple

# The opening and the closing marks of the families that we know. Tags are matched whatever their case.
_NAMES = r"think|thinking|thought|reasoning|seed:think"
_OPENING = re.compile(
    rf"<(?:{_NAMES})>|\[THINK\]|◁think▷|<\|(?:START_THINKING|begin_of_thought|inner_prefix)\|>"
    r"|<\|channel\|>\s*(?:analysis|commentary)|<\|channel>thought",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    rf"</(?:{_NAMES})>|\[/THINK\]|◁/think▷|<\|(?:END_THINKING|end_of_thought|inner_suffix)\|>|<channel\|>"
    r"|<\|channel\|>\s*final\s*<\|message\|>|assistantfinal|\[BEGIN FINAL RESPONSE\]",
    re.IGNORECASE,
)
# Some families wrap what follows the reasoning in marks of its own.
_REPLY_OPENING = re.compile(r"\s*(?:<(?:answer|response)>|<\|(?:START_RESPONSE|begin_of_solution)\|>)?\s*")
_REPLY_CLOSING = re.compile(
    r"(?:</(?:answer|response)>|<\|(?:END_RESPONSE|end_of_solution|return|end)\|>|\[END FINAL RESPONSE\])\s*\Z"
)
_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)


class Reasoned(NamedTuple):
    reasoning: str
    """Without its marks. Empty if the text has none."""
    reply: str | None
    """None if the reasoning is unfinished."""


def after_reasoning(text: str) -> str | None:
    """What follows the reasoning. None if the reasoning is unfinished, and the text itself if it has none.

    A closing tag is enough, since many templates put the opening one in the prompt.
    """
    return split_reasoning(text).reply


def split_reasoning(text: str) -> Reasoned:
    start = reply_start(text)
    if start == 0:
        return Reasoned("", text)
    thoughts = _CLOSING.sub("", _OPENING.sub("", text[:start]))
    thoughts = re.sub(r"<\|(?:message|end)\|>|<\|start\|>assistant", "", thoughts)
    thoughts = re.sub(r"(?:<(?:answer|response)>|<\|\w+\|>)\s*\Z", "", thoughts).strip()
    return Reasoned(thoughts, None if start is None else _REPLY_CLOSING.sub("", text[start:]).rstrip())


def reply_start(text: str) -> int | None:
    """The index at which the reply starts: 0 if the text has no reasoning, and None if that is unfinished."""
    # A reply that tells of these tags writes them as code. Reasoning may hold a stray backtick, though.
    searched = text
    if not _OPENING.match(text.lstrip()):
        searched = _CODE.sub(lambda code: " " * len(code[0]), text)
    end = max((mark.end() for mark in _CLOSING.finditer(searched)), default=0)
    if _OPENING.search(searched, end):
        return None
    opening = _REPLY_OPENING.match(text, end)
    return opening.end() if end and opening else 0
