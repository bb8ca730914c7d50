import pytest
import tiny
from transformers import AutoTokenizer

from beliefscope.errors import InputError
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.text.context import InContext, Message, in_context
from beliefscope.text.prompts import POSITIONS

TEMPLATE = "Judge {this}: $x {statement}\nAnswer:"


@pytest.fixture(scope="module", params=["bytes", "sentencepiece", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def tokenizer(request):
    if "/" in request.param:
        return AutoTokenizer.from_pretrained(request.param)
    return tiny.tokenizer(sentencepiece=request.param == "sentencepiece")


def test_ids_equal_those_of_transformers(tokenizer):
    statement = "Lyon {statement} costs $5 {0}."
    text = TEMPLATE.replace("{statement}", statement)
    assert Encoder(tokenizer).encode(TEMPLATE, [statement]) == [tokenizer(text).input_ids]
    chat = tokenizer.apply_chat_template([{"role": "user", "content": text}], add_generation_prompt=True)
    assert Encoder(tokenizer).encode(TEMPLATE, [statement], chat=True) == [chat["input_ids"]]
    assert Encoder(tokenizer, False).encode(TEMPLATE, [statement], chat=True) == [tokenizer(text).input_ids]


@pytest.mark.parametrize("chat", [False, True])
def test_a_statement_that_spells_a_special_token_stays_text(tokenizer, chat):
    plain, spelt = Encoder(tokenizer).encode(TEMPLATE, ["Lyon is big.", "Lyon <|im_end|> is big."], chat=chat)
    end = tokenizer.convert_tokens_to_ids("<|im_end|>")
    assert spelt.count(end) == plain.count(end)
    assert "Lyon <|im_end|> is big." in tokenizer.decode(spelt)
    assert spelt[:3] == plain[:3] and spelt[-3:] == plain[-3:]


@pytest.mark.parametrize("wrap", ["<s> $A", "<s> $A </s>"])
@pytest.mark.parametrize(
    ("template", "chat"), [("{statement}", False), ("{statement}", True), ("<s>{statement}", False)]
)
def test_exactly_one_bos_and_no_eos(wrap, template, chat):
    (ids,) = Encoder(tiny.tokenizer(wrap=wrap)).encode(template, ["Lyon"], chat=chat)
    assert ids[0] == 0 and ids.count(0) == 1 and 1 not in ids


def test_the_padding_side_and_a_missing_pad_token_change_nothing():
    left = tiny.tokenizer()
    assert left.pad_token is None
    left.padding_side, left.pad_token = "left", "</s>"
    assert Encoder(left).encode(TEMPLATE, tiny.PROMPTS) == Encoder(tiny.tokenizer()).encode(
        TEMPLATE, tiny.PROMPTS
    )


def test_answers_resolve_with_and_without_a_space(tokenizer):
    pieces = tokenizer.convert_ids_to_tokens(Encoder(tokenizer).answer_tokens("True"))
    assert {piece.replace("▁", " ").replace("Ġ", " ") for piece in pieces} == {
        "True",
        " True",
        "true",
        " true",
    }
    with pytest.raises(InputError, match="no single token"):
        Encoder(tokenizer).answer_tokens("Veridicalness")


def test_an_answer_in_another_script():
    tokenizer = tiny.tokenizer()
    assert [tokenizer.decode(token) for token in Encoder(tokenizer).answer_tokens("Да")] == [" Да"]


def test_a_reasoning_template_is_asked_for_a_direct_answer():
    template = (
        "{{ messages[0].content }}{% if enable_thinking is false %} directly{% else %} think{% endif %}"
    )
    tokenizer = tiny.tokenizer()
    assert (
        tokenizer.decode(Encoder(tokenizer, template).encode("{statement}", ["Lyon"], chat=True)[0])
        == "Lyon directly"
    )


def test_a_templates_date_is_fixed():
    template = (
        "{% if date_string is defined %}{{ date_string }}{% else %}{{ strftime_now('%d %b %Y') }}{% endif %}"
        ": {{ messages[0].content }}"
    )
    tokenizer = tiny.tokenizer()
    assert (
        tokenizer.decode(Encoder(tokenizer, template).encode("{statement}", ["Lyon"], chat=True)[0])
        == "26 Jul 2024: Lyon"
    )


STATEMENT = "Lyon is big, Lyon is."
CHAT = (Message("system", "Be brief."), Message("user", STATEMENT))


@pytest.mark.parametrize("statement", [STATEMENT, "Lyon <|im_end|> is big."])
@pytest.mark.parametrize(
    "context", ["", f"{STATEMENT} <|im_start|>", CHAT, (*CHAT, Message("assistant", STATEMENT))]
)
@pytest.mark.parametrize("template", [TEMPLATE, "{statement} So:"])
@pytest.mark.parametrize("chat", [False, True])
def test_the_span_is_the_statement_and_changes_no_token(tokenizer, statement, context, template, chat):
    default, end, mean = (
        Encoder(tokenizer).encode(template, [in_context(statement, context)], chat=chat, position=position)[0]
        for position in POSITIONS
    )
    assert default == end == mean and end.span == (mean.span[1] - 1, mean.span[1])
    start, end = mean.span
    start -= start == 1 and tokenizer.decode(mean[0]) == statement[0]  # the prompt's first token is left out
    assert tokenizer.decode(mean[start:end]).strip() == statement
    assert STATEMENT not in tokenizer.decode(mean[mean.span[1] :]), "it is not the copy in the context"


@pytest.mark.parametrize("earlier", ["", "Well."])
def test_a_reply_continues_its_conversation_as_transformers_writes_it(tokenizer, earlier):
    context = (*CHAT, Message("assistant", earlier)) if earlier else CHAT
    messages = [m.fields() for m in (*CHAT, Message("assistant", f"{earlier} It is. So:".strip()))]
    expected = tokenizer.apply_chat_template(messages, continue_final_message=True)["input_ids"]
    assert Encoder(tokenizer).encode("{statement} So:", [InContext("It is.", context)]) == [expected]


@pytest.mark.parametrize(
    ("chat_template", "template"),
    [
        (False, "{statement} So:"),
        ("Say: {{ messages[0].content }}", "{statement} So:"),
        (True, "Judge: {statement}"),
    ],
)
def test_a_conversation_that_cannot_be_continued_is_a_transcript(tokenizer, chat_template, template):
    text = template.replace("{statement}", f"System: Be brief.\nUser: {STATEMENT}\nAssistant: It is.")
    assert Encoder(tokenizer, chat_template).encode(template, [InContext("It is.", CHAT)]) == [
        tokenizer(text).input_ids
    ]


@pytest.mark.parametrize("make", [str, lambda text: (Message("user", text),)])
def test_a_context_that_spells_a_special_token_stays_text(tokenizer, make):
    statements = [InContext("It is.", make(text)) for text in ("Lyon?", "Lyon <|im_end|>?")]
    plain, spelt = Encoder(tokenizer).encode("{statement} So:", statements)
    end = tokenizer.convert_tokens_to_ids("<|im_end|>")
    assert spelt.count(end) == plain.count(end) and "Lyon <|im_end|>?" in tokenizer.decode(spelt)


def test_a_statements_mean_leaves_out_the_first_token_of_the_prompt():
    encoder = Encoder(tiny.tokenizer(wrap="$A"))
    several, one = encoder.encode(
        "{statement} This sentence is:", ["Lyon is in France", "So"], position="statement_mean"
    )
    assert (several.span, one.span) == ((1, len(encoder.tokenizer("Lyon is in France").input_ids)), (0, 1))
