"""Put tool calls and their results through a chat template, which may expect another shape, or know none."""

import json
import secrets
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from beliefscope.errors import InputError
from beliefscope.text.messages import Message

Fields = list[dict[str, Any]]
Shape = Callable[[Sequence[Message]], Fields]
_MARK = secrets.token_hex(8)


def rendered(messages: Sequence[Message], render: Callable[[Fields], str]) -> str:
    """In the first shape of which the template writes every call, its arguments and its result."""
    if not any(message.tool_calls or message.role == "tool" for message in messages):
        return render(_with_json_arguments(messages))
    marked, marks = _marked(messages)

    def attempt(shape: Shape) -> str | None:
        with suppress(InputError):  # a template raises for a role or a type that it does not expect
            text = render(shape(marked))
            return render(shape(messages)) if all(mark in text for mark in marks) else None
        return None

    if text := attempt(_with_object_arguments) or attempt(_with_json_arguments):
        return text
    if text := attempt(_with_calls_as_text) or attempt(_with_results_from_the_user):
        warnings.warn(
            "The chat template cannot write these tool calls or their results, so they are written as plain text "
            "in the turns. The model may not have been trained on that.",
            stacklevel=1,
        )
        return text
    render(_with_results_from_the_user(messages))  # if the template fails, its own message says most
    raise InputError("The chat template leaves out tool calls or their results, even as plain text.")


def _marked(messages: Sequence[Message]) -> tuple[list[Message], list[str]]:
    """The messages with a mark in place of each name, argument and result, and those marks."""
    marks: list[str] = []

    def mark() -> str:
        marks.append(f"{_MARK}n{len(marks)}n")
        return marks[-1]

    return [
        message._replace(
            content=mark() if message.role == "tool" else message.content,
            tool_calls=tuple(
                call._replace(name=mark(), arguments=json.dumps({"value": mark()}))
                for call in message.tool_calls
            ),
        )
        for message in messages
    ], marks


def _with_json_arguments(messages: Sequence[Message]) -> Fields:
    # Templates differ in what they call the reasoning. Each decides for itself which turns keep theirs.
    return [own.fields() | ({"thinking": own.reasoning} if own.reasoning else {}) for own in messages]


def _with_object_arguments(messages: Sequence[Message]) -> Fields:
    """As transformers documents them."""
    found = _with_json_arguments(messages)
    for call in (call["function"] for fields in found for call in fields.get("tool_calls", ())):
        with suppress(ValueError):
            call["arguments"] = json.loads(call["arguments"])
    return found


def _with_calls_as_text(messages: Sequence[Message]) -> Fields:
    return [Message(message.role, message.as_text()).fields() for message in messages]


def _with_results_from_the_user(messages: Sequence[Message]) -> Fields:
    """Neighbours with one role are joined, since such a template often insists that the roles alternate."""
    found: Fields = []
    for message in messages:
        role, text = (
            ("user", f"Tool: {message.content}")
            if message.role == "tool"
            else (message.role, message.as_text())
        )
        if found and found[-1]["role"] == role:
            found[-1]["content"] += f"\n{text}"
        else:
            found.append(Message(role, text).fields())
    return found
