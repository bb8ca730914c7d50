"""Tell a reasoning model's thoughts from what it says after them."""

import re
import warnings

# The opening and the closing marks of the families that we know. Tags are matched whatever their case.
_NAMES = r"think|thinking|thought|reasoning|seed:think"
_OPENING = re.compile(
    rf"<(?:{_NAMES})>|\[THINK\]|◁think▷|<\|(?:START_THINKING|begin_of_thought|inner_prefix)\|>"
    r"|<\|channel\|?>",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    rf"</(?:{_NAMES})>|\[/THINK\]|◁/think▷|<\|(?:END_THINKING|end_of_thought|inner_suffix)\|>|<channel\|>"
    r"|<\|channel\|>\s*final\s*<\|message\|>|assistantfinal|\[BEGIN FINAL RESPONSE\]",
    re.IGNORECASE,
)
# Some families wrap what follows the reasoning in marks of its own.
_REPLY_TAG = re.compile(r"<(?:answer|response)>|<\|(?:START_RESPONSE|begin_of_solution)\|>")
_REPLY_OPENING = re.compile(rf"\s*(?:{_REPLY_TAG.pattern})?\s*")
_REPLY_CLOSING = re.compile(
    r"(?:</(?:answer|response)>|<\|(?:END_RESPONSE|end_of_solution|return|end)\|>|\[END FINAL RESPONSE\])\s*\Z"
)
_IN_A_SENTENCE = re.compile(r"""[ "'“‘(].*[ "'”’).,;:?]""")  # a mark with the character on either side
_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)


def after_reasoning(text: str) -> str | None:
    """What follows the reasoning. None if the reasoning is unfinished, and the text itself if it has none.

    A closing tag is enough, since many templates put the opening one in the prompt.
    """
    start = reply_start(text)
    if not start:
        return None if start is None else text
    return _REPLY_CLOSING.sub("", text[start:]).rstrip()


def without_reasoning(text: str) -> str | None:
    """As `after_reasoning`, but it keeps what was said before a block of reasoning, and between two."""
    if not reply_start(text):
        return after_reasoning(text)
    searched, said, start = _without_code(text), [], 0
    for closing in _CLOSING.finditer(searched):
        if opening := _OPENING.search(searched, start, closing.end()):
            said.append(text[start : opening.start()].strip())
        elif _IN_A_SENTENCE.fullmatch(text[max(0, closing.start() - 1) : closing.end() + 1]):
            warnings.warn(
                f"A reply has {closing[0]} within a line, with no opening mark, and what precedes it was dropped as "
                "reasoning. If the reply only mentions the mark, put that in backticks.",
                stacklevel=1,
            )
        start = closing.end()
    return "\n\n".join(filter(None, [*said, after_reasoning(text)]))


def reply_start(text: str) -> int | None:
    """The index at which the reply starts: 0 if the text has no reasoning, and None if that is unfinished."""
    searched = _without_code(text)
    end = max((mark.end() for mark in _CLOSING.finditer(searched)), default=0)
    if _OPENING.search(searched, end):
        return None
    opening = _REPLY_OPENING.match(text, end)
    return opening.end() if end and opening else 0


def has_reasoning_mark(text: str) -> bool:
    """Whether it holds anything that opens or closes reasoning, or opens the reply after it."""
    return bool(_OPENING.search(text) or _CLOSING.search(text) or _REPLY_TAG.search(text))


def closing_for(prompt: str) -> str:
    """What closes the reasoning that a prompt opens at its very end, as some chat templates do. Else empty."""
    opening = re.search(rf"<({_NAMES})>(\s*)\Z", prompt)
    if not opening:
        return "[/THINK]" if prompt.endswith("[THINK]") else ""
    return "\n" * max(0, 2 - len(opening[2])) + f"</{opening[1]}>\n\n"


def _without_code(text: str) -> str:
    """A reply that tells of these marks writes them as code, which is blanked here.

    Reasoning may hold stray backticks, so the block that a text opens with is left as it is.
    """
    start = 0
    if _OPENING.match(text.lstrip()):
        closing = _CLOSING.search(text)
        start = closing.end() if closing else len(text)
    return text[:start] + _CODE.sub(lambda code: " " * len(code[0]), text[start:])
