"""Put messages through a chat template, which may expect another shape of tool call, or skip a role in silence."""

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
    """In the first shape of which the template writes every message, and every call with its arguments."""
    has_tools = any(message.tool_calls or message.role == "tool" for message in messages)
    if not has_tools and all(message.role in ("user", "assistant") for message in messages):
        plain = render(_with_json_arguments(messages))
        if all(message.content.strip() in plain for message in messages):
            return plain
    as_system = tuple(own._replace(role="system") if own.role == "developer" else own for own in messages)

    def attempt(shape: Shape) -> str | None:
        for own in dict.fromkeys((tuple(messages), as_system)):
            with suppress(InputError):  # a template raises for a role or a type that it does not expect
                if not _left_out(own, shape, render):
                    return render(shape(own))
        return None

    if text := attempt(_with_object_arguments) or attempt(_with_json_arguments):
        return text
    if has_tools and (text := attempt(_with_calls_as_text) or attempt(_with_results_from_the_user)):
        warnings.warn(
            "The chat template cannot write these tool calls or their results, so they are written as plain text "
            "in the turns. The model may not have been trained on that.",
            stacklevel=1,
        )
        return text
    # If the template fails, its own message says most.
    lost = _left_out(as_system, _with_results_from_the_user if has_tools else _with_json_arguments, render)
    raise InputError(
        f"The chat template leaves out {lost or 'a message'}. Move its text into a turn that the template writes, "
        "or use another template."
    )


def _left_out(messages: Sequence[Message], shape: Shape, render: Callable[[Fields], str]) -> str:
    """What the template does not write, or empty text. A mark stands in for each text, name and argument.

    A template may drop reasoning, and what the assistant says beside a call.
    """
    marks: dict[str, str] = {}

    def mark(what: str) -> str:
        marks[own := f"{_MARK}n{len(marks)}n"] = what
        return own

    def content(message: Message) -> str:
        if message.role != "tool" and (message.tool_calls or not message.content):
            return message.content
        return mark("the assistant's reply" if message.role == "assistant" else f"a {message.role} message")

    marked = [
        message._replace(
            content=content(message),
            tool_calls=tuple(
                call._replace(name=mark("a tool call"), arguments=json.dumps({"value": mark("a tool call")}))
                for call in message.tool_calls
            ),
        )
        for message in messages
    ]
    text = render(shape(marked))
    return next((what for own, what in marks.items() if own not in text), "")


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
