"""Read chat messages in the shapes in which people save them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from beliefscope.errors import InputError

ROLES = ("system", "developer", "user", "assistant", "tool")
_OTHER_ROLE_NAMES = {
    "human": "user",
    **dict.fromkeys(("gpt", "chatgpt", "bot", "ai", "model", "function_call", "tool_call"), "assistant"),
    **dict.fromkeys(("function", "function_response", "tool_response", "observation", "ipython"), "tool"),
}
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_MEDIA_FIELDS = ("image", "images", "audio", "video", "videos")
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_REASONING_PARTS = ("thinking", "reasoning", "redacted_thinking")
DEEPEST = 50  # lists and objects inside one another. A chat template walks them by recursion
TOO_DEEP = f"the messages nest lists or objects more than {DEEPEST} deep"


class ToolCall(NamedTuple):
    name: str
    arguments: str  # as JSON, unless the model wrote something else
    id: str = ""


class Message(NamedTuple):
    role: str
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""  # of the call that a tool's message answers
    name: str = ""  # of that tool
    reasoning: str = ""  # if it was saved apart from the content

    def fields(self) -> dict[str, Any]:
        """In the shape of OpenAI's API. Besides the role and the content, only what it has is given."""
        calls = [
            ({"id": call.id} if call.id else {})
            | {"type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in self.tool_calls
        ]
        more = {
            "tool_calls": calls,
            "tool_call_id": self.tool_call_id,
            "name": self.name,
            "reasoning_content": self.reasoning,
        }
        return {"role": self.role, "content": self.content} | {key: own for key, own in more.items() if own}

    def as_text(self) -> str:
        """The content, and then a line for each tool call."""
        calls = [f"{call.name}({call.arguments})" for call in self.tool_calls]
        return "\n".join(filter(None, [self.content, *calls]))


def read_messages(items: Sequence[Any]) -> tuple[Message, ...]:
    items = [_plain(item) for item in items]
    # Parquet gives every struct the fields of all the others, filled with nulls. It does so to arguments too.
    if all(isinstance(item, dict) and "tool_calls" in item for item in items):
        items = [_plain(item, keep_nulls=False) for item in items]
    messages: list[Message] = []
    for message in (own for number, item in enumerate(items, 1) for own in _read(item, number)):
        last = messages[-1] if messages else message._replace(reasoning="")
        # Reasoning that was saved as a message of its own belongs to the turn that it leads to.
        if last.reasoning and not last.as_text() and last.role == message.role:
            message = message._replace(reasoning=f"{messages.pop().reasoning}\n{message.reasoning}".strip())
        messages.append(message)
    return tuple(messages)


def _plain(value: Any, keep_nulls: bool = True, depth: int = 0) -> Any:
    """As JSON would hold it. pandas reads a list from Parquet as an array, and an empty cell as NaN."""
    if depth > DEEPEST:
        raise InputError(TOO_DEEP)
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        pairs = ((str(key), _plain(own, keep_nulls, depth + 1)) for key, own in value.items())
        return {key: own for key, own in pairs if keep_nulls or own is not None}
    if isinstance(value, list | tuple):
        return [_plain(own, keep_nulls, depth + 1) for own in value]
    return None if isinstance(value, float) and value != value else value


def _read(item: Any, number: int) -> Iterator[Message]:
    """One message, after a message for each tool result among its parts."""
    given = {key: own for key, own in item.items() if own is not None} if isinstance(item, dict) else {}
    speaker, content = given.get("role", given.get("from")), given.get("content", given.get("value"))
    calls = _calls(given.get("tool_calls")) + _calls(given.get("function_call"))
    thoughts = [given[key] for key in _REASONING_FIELDS if isinstance(given.get(key), str) and given[key]][:1]
    content = given.get("refusal") if content is None else content
    if speaker is None or (content is None and not calls and not thoughts):
        raise InputError(f'message {number} must look like {{"role": "user", "content": "Where is Lyon?"}}')
    spelt = str(speaker).strip().casefold()
    if (role := _OTHER_ROLE_NAMES.get(spelt, spelt)) not in ROLES:
        raise InputError(f"message {number} has the role {speaker!r}; allowed: {', '.join(ROLES)}")
    if media := [key for key in _MEDIA_FIELDS if given.get(key)]:
        raise InputError(f"message {number} has the field {media[0]!r}, and only text can be read")
    if spelt in ("function_call", "tool_call"):
        calls, content = calls + _calls(content), None
    if role == "tool":
        yield _result(content, given.get("tool_call_id"), given.get("name"), number)
        return
    texts, results = [], []
    for part in _listed(content):
        kind = part.get("type") if isinstance(part, dict) else None
        if kind == "tool_use":
            calls.append(part)
        elif kind == "tool_result":
            results.append(_result(part.get("content"), part.get("tool_use_id"), None, number))
        elif kind in _REASONING_PARTS:
            thoughts += [_text(own, number) for own in _listed(part.get(kind) or part.get("text"))]
        elif given.get("channel") == "analysis" or (isinstance(part, dict) and part.get("thought")):
            thoughts.append(_text(part, number))
        else:
            texts.append(_text(part, number))
    if calls and role != "assistant":
        raise InputError(f"message {number} calls a tool, which only the assistant can do")
    yield from results
    if texts or calls or not results:
        read_calls = tuple(_call(call, number) for call in calls)
        yield Message(role, _joined(texts), read_calls, reasoning="\n".join(thoughts))


def _text(part: Any, number: int) -> str:
    if isinstance(part, str):
        return part
    if isinstance(part, dict):
        if (kind := part.get("type") or "text") not in _TEXT_PARTS:
            raise InputError(f"message {number} has a part of type {kind!r}, and only text can be read")
        for key in ("text", "refusal", "content"):
            if isinstance(part.get(key), str):
                return part[key]
    raise InputError(f"the content of message {number} must be text, or a list of text parts")


def _joined(texts: Sequence[str]) -> str:
    """A line break keeps apart two parts whose words would run together."""
    whole = ""
    for text in texts:
        whole += f"\n{text}" if whole[-1:].strip() and text[:1].isalnum() else text
    return whole


def _result(content: Any, call_id: Any, name: Any, number: int) -> Message:
    """A tool may return text, text parts, or any data, which is then written as JSON."""
    parts = _listed(content)
    kinds = [str(part.get("type")) if isinstance(part, dict) else "" for part in parts]
    has_parts = any(kind in _TEXT_PARTS or any(media in kind for media in _MEDIA_FIELDS) for kind in kinds)
    if content is None or isinstance(content, str) or has_parts:
        text = _joined([_text(part, number) for part in parts])
    else:
        text = _as_json(content)
    return Message("tool", text, tool_call_id=str(call_id or ""), name=str(name or ""))


def _call(call: Any, number: int) -> ToolCall:
    function = (call.get("function") or call) if isinstance(call, dict) else None
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        raise InputError(
            f'a tool call of message {number} must look like {{"name": "atlas", "arguments": {{"city": "Lyon"}}}}'
        )
    given = (function.get(key) for key in ("arguments", "input", "args", "parameters"))
    arguments = _decoded(next((own for own in given if own is not None), {}))
    written = arguments if isinstance(arguments, str) else _as_json(arguments)
    return ToolCall(function["name"], written, str(call.get("id") or ""))


def _calls(value: Any) -> list[Any]:
    """Tool calls may be saved as a list, as a single one, or as the JSON of either."""
    return _listed(_decoded(value) or None)


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list) else [value]


def _decoded(value: Any) -> Any:
    """The list or object that a text holds as JSON. Any other value is returned as it is."""
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
        return value
    try:
        return _plain(json.loads(value))
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except json.JSONDecodeError:
        return value


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
