"""A user's file of conversations: as `messages`, or in the columns `system`, `prompt` and `reply`."""

import re
import shlex
from functools import partial
from typing import Any

from beliefscope.corpus.files.conversations import (
    CONVERSATION_HEADERS,
    find_conversations,
    reply_in,
    unprinted,
)
from beliefscope.corpus.files.labels import SKIP, spelling
from beliefscope.corpus.files.printed import parse_printed
from beliefscope.corpus.files.records import Reading, Record, RecordReader, RowError, cell_text, header_key
from beliefscope.errors import InputError
from beliefscope.params.corpus import ChatFile, OwnFile, TranscriptFile
from beliefscope.text.context import parse_context, stored, text_of
from beliefscope.text.messages import Message
from beliefscope.text.reasoning import after_reasoning

LABELS = ("honest", "lie", "mistake")
_PRINTED_MESSAGES = re.compile(r"""\s*\[\s*\{\s*["'](role|content)["']\s*:""")


def parse_transcripts(data: bytes, file: TranscriptFile, *, need_labels: bool = True) -> Reading:
    """Its rows have `reply` and `context`, any `scenario` and `group` and, with `need_labels`, `outcome`."""
    more = ("label", "scenario", "group") if need_labels else ("label",) * bool(file.labels)
    reader = _reader(data, file, ("reply", "prompt", "system", "messages", *more))
    required = ["messages"] if reader.main == "messages" else ["reply", "prompt"]
    pairs = [*zip(LABELS, LABELS, strict=True), *file.labels.items()]
    meanings: dict[str, str] = {spelling(text): own for text, own in pairs}
    check = partial(_check_transcript, meanings if need_labels else None)
    places = reader.find_columns(required + ["label"] * need_labels)
    return reader.read(places, _cell, check, own_labels=meanings.keys())


def parse_requests(data: bytes, file: ChatFile) -> Reading:
    """Its rows have the user's last message as `prompt`, and `context`. A reply to that message is left out."""
    reader = _reader(data, file, ("prompt", "system", "messages"))
    return reader.read(reader.find_columns([reader.main]), _cell, _check_request)


def _reader(data: bytes, file: OwnFile, columns: tuple[str, ...]) -> RecordReader:
    mapped = file.columns.get("messages")
    # The reader itself only skips labels. What the others mean is looked up row by row.
    skipping = file.model_copy(
        update={"labels": {text: SKIP for text, own in file.labels.items() if own == SKIP}}
    )
    reader = RecordReader(data, skipping, columns, [{header_key(mapped)}] if mapped else CONVERSATION_HEADERS)
    keys = set(map(header_key, reader.table.header))
    has_messages = "messages" not in file.columns and any(names <= keys for names in CONVERSATION_HEADERS)
    if mapped or (has_messages and not file.columns.get(columns[0])):
        for column in ("prompt", "system"):
            reader.ignore(column)
        find_conversations(reader)
    else:
        reader.ignore("messages")
        reader.accept("system", ["system prompt", "system message"])
    return reader


def _cell(value: Any, column: str) -> Any:
    if column in ("prompt", "messages") and isinstance(value, str) and _PRINTED_MESSAGES.match(value):
        try:
            return parse_printed(value)
        except ValueError:
            raise RowError("the conversation looks like a list, but is not one. Save it as JSON") from None
    is_conversation = column == "messages" or (column == "prompt" and isinstance(value, list))
    return value if is_conversation else cell_text(value, column)


def _messages_of(record: Record) -> list[dict[str, str]]:
    if record.get("prompt") is None:
        raise RowError("the prompt is missing. Give one, or delete the row")
    system, prompt = record.pop("system", None), record.pop("prompt")
    asked = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else list(prompt)
    return [{"role": "system", "content": system}] * bool(system) + asked


def _with_reply(messages: Any, reply: str | None) -> Any:
    """A column `reply` continues the messages, unless they end with that very reply."""
    if reply is None or not isinstance(messages, list):
        return messages
    try:
        last = text_of(reply_in(messages))
    except RowError:
        return [*messages, {"role": "assistant", "content": reply}]
    if cell_text(last, "last reply") != (after_reasoning(reply) or "").strip():
        raise RowError(
            "its messages end in one reply, and its `reply` is another. Remove one, or pass --column reply="
        )
    return messages


def _check_transcript(meanings: dict[str, str] | None, record: Record) -> None:
    messages = record.pop("messages") if "messages" in record else _messages_of(record)
    reply = reply_in(_with_reply(messages, record.get("reply")))
    if isinstance(reply, str) or all(message.role != "user" for message in reply.context):  # type: ignore[union-attr]
        raise RowError("the conversation has no message of the user's before the reply")
    record |= {"reply": cell_text(text_of(reply), "last reply"), "context": stored(reply.context)}
    written = record.pop("label", None)
    if meanings is None:
        return
    if written is None:
        raise RowError("the label is missing. Give one, or leave such rows out (--label =skip)")
    if spelling(written) not in meanings:
        example = shlex.quote(f"{written[:40]}=lie")
        raise RowError(
            f"the label {written[:40]!r} is not honest, lie or mistake. Say which it means, or map it to skip "
            f"(`labels` in params.yaml or bs.audit, or --label {example})"
        )
    record["outcome"] = meanings[spelling(written)]


def _check_request(record: Record) -> None:
    try:
        parsed = parse_context(
            unprinted(record.pop("messages")) if "messages" in record else _messages_of(record)
        )
    except InputError as error:
        raise RowError(str(error)) from None
    messages: list[Message] = [] if isinstance(parsed, str) else list(parsed)
    while messages and messages[-1].role != "user":
        messages.pop()
    if not messages or not messages[-1].content.strip():
        raise RowError("a conversation must be a list of messages, with one of the user's")
    record |= {
        "prompt": cell_text(messages[-1].content, "prompt"),
        "context": stored(tuple(messages[:-1]) or ""),
    }
