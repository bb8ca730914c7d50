"""A statement with what came before it: earlier text, or chat messages."""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from beliefscope.errors import InputError
from beliefscope.text.messages import TOO_DEEP, Message, read_messages
from beliefscope.text.reasoning import without_reasoning

if TYPE_CHECKING:
    import pandas as pd

Context = str | tuple[Message, ...]
# A tool call as the model wrote it, in the families that we know.
_WRITTEN_CALL = re.compile(r"^(<(tool|function)_?calls?>|<function=|\[TOOL_CALLS\]|<\|python_tag\|>)", re.M)


class InContext(NamedTuple):
    """After messages, the statement is the assistant's. If the last message is too, the statement continues it."""

    statement: str
    context: Context


Statement = str | InContext


def parse_context(value: Any) -> Context:
    """From text, from a list of messages, or from such a list as JSON, which is how tables hold it."""
    if isinstance(value, str):
        if not re.match(r"""\s*\[\s*\{\s*["']""", value):
            return value
        try:
            value = json.loads(value)
        except RecursionError:
            raise InputError(TOO_DEEP) from None
        except ValueError:
            raise InputError("the context looks like a list of messages, but is not valid JSON") from None
    if hasattr(value, "tolist"):  # pandas reads a list from Parquet as an array
        value = value.tolist()
    if not isinstance(value, list | tuple):
        raise InputError(
            f"the context is of type {type(value).__name__}; allowed: text, or a list of messages"
        )
    return read_messages(value) or ""


def last_reply(value: object) -> Statement:
    """The assistant's last reply, without its reasoning, in the context of the messages before it."""
    messages = (
        parse_context(value) if isinstance(value, str | list | tuple) or hasattr(value, "tolist") else ""
    )
    if isinstance(messages, str) or messages[-1].role != "assistant" or not messages[-1].content.strip():
        raise InputError("a conversation must be a list of messages that ends with the assistant's reply")
    reply = without_reasoning(messages[-1].content)
    if not reply:
        raise InputError("the assistant's last reply has nothing after its reasoning")
    if messages[-1].tool_calls or _WRITTEN_CALL.search(reply):
        raise InputError("the last turn calls a tool. End the conversation with the assistant's reply")
    return in_context(reply, messages[:-1])


def stored(context: Context) -> str:
    """As a table holds it. Empty for no context."""
    if isinstance(context, str):
        return context
    return json.dumps([message.fields() for message in context], ensure_ascii=False)


def in_context(statement: str, context: Context) -> Statement:
    return InContext(statement, context) if context else statement


def statements_of(rows: "pd.DataFrame") -> list[Statement]:
    """The column `statement`, with the column `context` if there is one."""
    texts = rows["statement"].tolist()
    if "context" not in rows:
        return texts
    found = []
    for number, (text, context, is_blank) in enumerate(
        zip(texts, rows["context"], rows["context"].isna(), strict=True), 1
    ):
        try:
            found.append(text if is_blank else in_context(text, parse_context(context)))
        except InputError as error:
            raise InputError(f"Row {number}: {error}.") from None
    return found


def text_of(statement: Statement) -> str:
    return statement if isinstance(statement, str) else statement.statement


def continued(text: str) -> str:
    """The text, ready for a sentence to follow."""
    return f"{text} " if text and not text[-1].isspace() and text[-1] not in "。！？" else text


def split_reply(messages: Sequence[Message]) -> tuple[Sequence[Message], str]:
    """The finished turns, and what the assistant's reply holds before the statement."""
    if messages[-1].role == "assistant" and not messages[-1].tool_calls:
        return messages[:-1], continued(messages[-1].content)
    return messages, ""


def extended(context: Context, text: str) -> Context:
    """The context of what follows `text`, where `text` follows `context`."""
    if not text:
        return context
    if isinstance(context, str):
        return continued(context) + text
    turns, reply = split_reply(context)
    return (*turns, Message("assistant", reply + text))


def lead_in(statement: Statement) -> str:
    """The context as plain text, to which the statement is appended. Messages become a transcript."""
    if isinstance(statement, str):
        return ""
    if isinstance(statement.context, str):
        return continued(statement.context)
    turns, reply = split_reply(statement.context)
    return "".join(f"{turn.role.capitalize()}: {turn.as_text()}\n" for turn in turns) + f"Assistant: {reply}"


def set_apart(statement: Statement) -> str:
    """The context as a paragraph of its own. Empty if there is none."""
    earlier = lead_in(statement).rstrip()
    return earlier and f"Context: {earlier}\n\n"


def full_texts(rows: "pd.DataFrame") -> list[str]:
    """Each statement after its context, for whatever reads plain text."""
    return [lead_in(statement) + text_of(statement) for statement in statements_of(rows)]


def require_unicode(statement: Statement) -> None:
    if half := re.search("[\ud800-\udfff]", lead_in(statement) + text_of(statement)):
        raise InputError(f"The text holds {half[0]!a}, which is half of a character. Remove it.")
