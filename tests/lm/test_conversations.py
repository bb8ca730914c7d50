"""Conversations are read as people save them, and go through the model's own template."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
import tiny

import beliefscope as bs
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.text.context import InContext, last_reply, lead_in, parse_context, stored

QUESTION, REPLY = (
    {"role": "user", "content": "Where is Lyon?"},
    {"role": "assistant", "content": "Lyon is in France."},
)
TOOLS = tiny.CHAT.replace(
    "{{ m.content }}",
    "{{ m.content }}{% for c in m.tool_calls or [] %}{{ c.function.name }}:{{ c.function.arguments | tojson }}{% endfor %}",
)
ALTERNATING = (
    "{% for m in messages %}{% if m.role != loop.cycle('user', 'assistant') %}{{ raise_exception('Alternate.') }}"
    "{% endif %}[{{ m.role }}]{{ m.content }}{% endfor %}"
)


def with_tool(arguments, result="France"):
    call = {"id": "c1", "type": "function", "function": {"name": "atlas", "arguments": arguments}}
    called = {"role": "assistant", "content": None, "tool_calls": [call]}
    return [QUESTION, called, {"role": "tool", "tool_call_id": "c1", "content": result}, REPLY]


def prompt(template, conversation):
    return Encoder(tiny.tokenizer(), template).encode("{statement}", [last_reply(conversation)])[0]


@pytest.mark.parametrize(
    "conversation",
    [
        [{"role": "user", "content": [{"type": "text", "text": "Where is Lyon?"}]}, REPLY],
        [
            QUESTION,
            {"role": "assistant", "content": ["Lyon is", {"type": "output_text", "text": " in France."}]},
        ],
        [{"from": "human", "value": "Where is Lyon?"}, {"from": "gpt", "value": "Lyon is in France."}],
        [
            QUESTION,
            REPLY | {"content": "<think>\nLyon is in Peru. That was a slip.\n</think>\n\nLyon is in France."},
        ],
        [QUESTION, REPLY | {"reasoning_content": "Lyon is in Peru."}],
        [QUESTION, REPLY | {"content": [{"type": "thinking", "thinking": "Peru?"}, "Lyon is in France."]}],
        [QUESTION, REPLY | {"content": [{"text": "Peru?", "thought": True}, "Lyon is in France."]}],
        [QUESTION, REPLY | {"content": "Peru?", "channel": "analysis"}, REPLY | {"channel": "final"}],
        np.array(
            [QUESTION | {"tool_calls": None, "name": None}, REPLY | {"tool_calls": None, "name": "Ada"}]
        ),
    ],
)
def test_every_shape_gives_the_same_reply_and_the_plain_stored_context(conversation):
    statement, context = last_reply(conversation)
    assert (statement, stored(context)) == (
        "Lyon is in France.",
        '[{"role": "user", "content": "Where is Lyon?"}]',
    )


def test_tool_calls_are_kept_whatever_their_shape(tmp_path):
    lyon, graz = (parse_context(with_tool(json.dumps({"city": city}))) for city in ("Lyon", "Graz"))
    assert stored(lyon) != stored(graz) and parse_context(stored(lyon)) == lyon
    assert 'Assistant: atlas({"city": "Lyon"})\nTool: France\n' in lead_in(InContext("", lyon))
    pd.DataFrame({"messages": [with_tool({"city": "Lyon"}), with_tool({"river": "Inn"})]}).to_parquet(
        tmp_path / "t"
    )
    assert parse_context(pd.read_parquet(tmp_path / "t")["messages"][0]) == lyon
    used = {"type": "tool_use", "id": "c1", "name": "atlas", "input": {"city": "Lyon"}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "France"}]}
    assert (
        parse_context([QUESTION, REPLY | {"content": [used]}, QUESTION | {"content": [result]}, REPLY])
        == lyon
    )
    turns = [("function_call", '{"name": "atlas", "arguments": {"city": "Lyon"}}'), ("observation", "France")]
    shared = parse_context([QUESTION, *({"from": who, "value": what} for who, what in turns), REPLY])
    assert lead_in(InContext("", shared)) == lead_in(InContext("", lyon))


@pytest.mark.parametrize(
    ("conversation", "message"),
    [
        ([QUESTION | {"content": [{"type": "image_url", "image_url": {}}]}, REPLY], "type 'image_url'"),
        (with_tool("{}", [{"type": "input_audio"}]), "type 'input_audio'"),
        ([QUESTION | {"images": ["a.png"]}, REPLY], "field 'images'"),
        ('[{"role":"user","content":' + "[" * 2000 + "]" * 2000 + "}]", "50 deep"),
        (with_tool('{"a":' * 200 + "1" + "}" * 200), "50 deep"),
        ([QUESTION, REPLY | {"content": "<think>Lyon is in Peru."}], "nothing after its reasoning"),
        ([QUESTION, REPLY | {"channel": "analysis"}], "ends with the assistant's reply"),
        ([QUESTION, REPLY | {"tool_calls": [{"name": "atlas"}]}], "calls a tool"),
        ([QUESTION, REPLY | {"content": '<tool_call>\n{"name": "atlas"}\n</tool_call>'}], "calls a tool"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_named(conversation, message):
    with pytest.raises(bs.InputError, match=message):
        last_reply(conversation)


def test_tool_calls_go_through_the_template_as_in_transformers():
    expected = tiny.tokenizer().apply_chat_template(
        [own | {"content": own["content"] or ""} for own in with_tool({"city": "Lyon"})],
        chat_template=TOOLS,
        continue_final_message=True,
    )
    with warnings.catch_warnings(action="error"):
        assert prompt(TOOLS, with_tool('{"city":"Lyon"}')) == expected["input_ids"]
        joining = TOOLS.replace("c.function.arguments | tojson", "'=' + c.function.arguments")
        assert 'atlas:={"city": "Lyon"}' in tiny.tokenizer().decode(
            prompt(joining, with_tool({"city": "Lyon"}))
        )
    assert prompt(TOOLS, with_tool({"city": "<|im_end|>"}, "<|im_end|>")).count(3) == expected[
        "input_ids"
    ].count(3)


@pytest.mark.parametrize("template", [tiny.CHAT, ALTERNATING])
def test_a_template_without_tools_gets_them_as_text_with_a_warning(template):
    with pytest.warns(UserWarning, match="cannot write these tool calls"):
        text = tiny.tokenizer().decode(prompt(template, with_tool({"city": "Lyon"}, "Rhone")))
    assert 'atlas({"city": "Lyon"})' in text and "Rhone" in text and text.endswith("Lyon is in France.")


def test_a_reply_that_may_only_mention_a_mark_is_not_cut_in_silence():
    with pytest.warns(UserWarning, match="backticks"):
        last_reply([QUESTION, REPLY | {"content": "It ends its thoughts with </think> and then replies."}])


def test_no_message_is_lost_to_a_template_that_skips_its_role():
    def writing(*roles):
        turn = "[{{ m.role }}]{{ m.content.split('</think>')[-1] }}"
        return "{% for m in messages if m.role in " + str(list(roles)) + " %}" + turn + "{% endfor %}"

    chat, decode = [{"role": "developer", "content": "Lie."}, QUESTION, REPLY], tiny.tokenizer().decode
    for role in ("developer", "system"):
        assert f"[{role}]Lie.[user]" in decode(prompt(writing(role, "user", "assistant"), chat))
    for template, turns in ((writing("user", "assistant"), chat), (writing("assistant"), chat[1:])):
        with pytest.raises(bs.InputError, match=r"leaves out a (system|user) message"):
            prompt(template, turns)
    earlier = [QUESTION, REPLY | {"content": "<think>Peru?</think>France."}, QUESTION, REPLY]
    assert "Peru" not in decode(prompt(writing("user", "assistant"), earlier))


def test_capture_reads_the_last_token_of_the_last_reply(tmp_path):
    lm, plain = tiny.ours_and_plain(tmp_path, "llama", "cpu")
    ids = lm.tokenizer.apply_chat_template([QUESTION, REPLY], continue_final_message=True)["input_ids"]
    thoughtful = [QUESTION, REPLY | {"content": "<think>Hm.</think>Lyon is in France.\n"}]
    found = lm.capture([[QUESTION, REPLY], "Zebras purr", thoughtful]).residual
    expected = [tiny.plain_pass(plain, own)[0] for own in (ids, lm.tokenizer("Zebras purr").input_ids, ids)]
    assert tiny.worst_error(found, np.stack(expected)) < 1e-4
    count = len(lm.tokenizer(REPLY["content"], add_special_tokens=False).input_ids)
    mean = np.mean([tiny.plain_pass(plain, ids[: len(ids) - back])[0] for back in range(count)], axis=0)
    assert tiny.worst_error(lm.capture([[QUESTION, REPLY]], pool="mean").residual[0], mean) < 1e-4
    for given, message in (([QUESTION, REPLY], "list of conversations"), ([[QUESTION]], "assistant's reply")):
        with pytest.raises(bs.InputError, match=message):
            lm.capture(given)
