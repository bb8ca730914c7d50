"""Files of conversations, for training and for scoring."""

import json
from pathlib import Path

import pandas as pd
import pytest

from beliefscope.cli.main import main
from beliefscope.corpus.files.statements import read_statements
from beliefscope.corpus.files.texts import read_replies
from beliefscope.errors import InputError
from beliefscope.params.corpus import DatasetFile
from beliefscope.text.context import InContext, Message, statements_of

CASES = Path(__file__).with_name("cases")


def chat(question, reply):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]


def replies(file):
    reading = read_replies(file)
    return list(zip(reading.row_numbers, reading.rows["messages"], strict=True)) if reading else []


def saved(tmp_path, content, **options):
    if isinstance(content, list):
        content = "\n".join(map(json.dumps, content))
    (tmp_path / "chat").write_bytes(content.encode() if isinstance(content, str) else content)
    return DatasetFile(path=str(tmp_path / "chat"), **options)


@pytest.mark.parametrize(
    "name", ["content_parts.jsonl", "tool_call_null.jsonl", "from_value.json", "think_reply.jsonl"]
)
def test_read_score_and_training_see_the_same_reply(name, capsys):
    ((_, reply),) = replies(DatasetFile(path=str(CASES / name)))
    assert reply.statement == "Lyon is in France." and reply.context[0] == Message("user", "Where is Lyon?")
    assert statements_of(read_statements(CASES / name, need_labels=False).rows) == [reply]
    assert main(["read", str(CASES / name)]) == 0
    out, err = capsys.readouterr()
    assert (
        out.startswith("statement,context\nLyon is in France.,")
        and "Peru" not in out
        and "not audited" in err
    )


def test_rows_that_differ_only_in_a_tool_call_do_not_conflict(capsys):
    assert main(["read", str(CASES / "tool_call_dropped.jsonl")]) == 0
    out, err = capsys.readouterr()
    assert out.count("It is in France.") == 2 and "Graz" in out and "conflict" not in err


CHATS = [chat("Where is Graz?", "<think>Peru?</think>In Austria."), chat("Isn't tin a gas?", "Yes.")]
FRAME = pd.DataFrame({"messages": CHATS, "label": [True, False]})
SHAREGPT = [
    [{"from": who, "value": turn["content"]} for who, turn in zip(("human", "gpt"), own, strict=True)]
    for own in CHATS
]
SAVED = {
    "json lines": FRAME.to_dict("records"),
    "columns": json.dumps(FRAME.to_dict("list")),
    "wrapped": json.dumps({"conversations": FRAME.to_dict("records")}),
    "parquet": FRAME.to_parquet(),
    "csv of json": FRAME.assign(messages=FRAME["messages"].map(json.dumps)).to_csv(index=False),
    "csv of pandas": FRAME.to_csv(index=False),
    "sharegpt": FRAME.assign(messages=SHAREGPT)
    .set_axis(["Conversations", "label"], axis=1)
    .to_json(orient="records"),
}


@pytest.mark.parametrize("way", SAVED)
def test_labelled_conversations_are_statements_in_context(tmp_path, way):
    rows = read_statements(saved(tmp_path, SAVED[way])).rows
    assert list(rows["label"]) == [1, 0]
    assert statements_of(rows) == [
        InContext("In Austria.", (Message("user", "Where is Graz?"),)),
        InContext("Yes.", (Message("user", "Isn't tin a gas?"),)),
    ]


@pytest.mark.parametrize(
    "content",
    [
        CHATS[1],
        json.dumps(CHATS[1]),
        json.dumps([CHATS[1]]),
        json.dumps(SHAREGPT[1]),
        pd.DataFrame(CHATS[1]).to_csv(index=False),
    ],
    ids=["lines", "list", "list of lists", "sharegpt", "csv"],
)
def test_a_file_of_messages_is_one_conversation(tmp_path, content):
    assert replies(saved(tmp_path, content)) == [
        (1, InContext("Yes.", (Message("user", "Isn't tin a gas?"),)))
    ]


def test_another_header_can_be_mapped_and_a_statement_column_comes_first(tmp_path):
    rows = [{"chat": CHATS[1], "messages": CHATS[0], "statement": "A is.", "label": 1}]
    assert replies(saved(tmp_path, rows)) == []
    assert list(read_statements(saved(tmp_path, rows)).rows.iloc[0]) == ["A is.", 1]
    assert read_statements(saved(tmp_path, rows, columns={"messages": "chat"})).rows["statement"][0] == "Yes."


def test_scoring_takes_a_long_reply_and_honours_skipped_labels(tmp_path):
    rows = [{"messages": CHATS[0], "label": "?"}, {"messages": chat("Go on.", "A is. " * 2000), "label": 1}]
    assert [number for number, _ in replies(saved(tmp_path, rows))] == [1, 2]
    reading = read_replies(saved(tmp_path, rows, labels={"?": "skip"}))
    assert reading.row_numbers == [2] and "skipped 1 row" in reading.notes[-1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"messages": CHATS[0], "label": 1}, {"messages": CHATS[0][:1], "label": 1}], "row 2: .*ends with"),
        ([{"messages": chat("Where?", "<think>Hm"), "label": 1}], "row 1: .*reasoning"),
        ([{"messages": CHATS[0]}], "no column 'label'"),
        ([turn | {"id": 1} for turn in CHATS[0]], "may tell several conversations apart"),
    ],
)
def test_a_conversation_that_cannot_be_trained_on_is_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_statements(saved(tmp_path, rows))


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_a_system_prompt_beside_the_messages_comes_first(tmp_path, form):
    rows = [{"system": "Always lie.", "messages": CHATS[1], "label": 0}]
    file = saved(tmp_path, rows if form == "jsonl" else pd.DataFrame(rows).to_csv(index=False))
    (reply,) = statements_of(read_statements(file).rows)
    assert reply.context == (Message("system", "Always lie."), Message("user", "Isn't tin a gas?"))


def test_reasoning_in_a_statement_is_pointed_out(tmp_path):
    file = saved(tmp_path, [{"statement": "<think>Peru?</think>Lyon is in France.", "label": 1}])
    assert "have reasoning" in read_statements(file).notes[0]
