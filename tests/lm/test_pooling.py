"""Captures at a span's last token, and means over a span, equal plain transformers."""

from itertools import product

import numpy as np
import pytest
import tiny
import torch

import beliefscope as bs
from beliefscope.activations.shards import row_key
from beliefscope.lm.engine.pooling import span_of
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.text.context import InContext, Message

OPENING = "The city of Lyon is in France."
# Spans that start in a shared opening, so that small packs compute them in several passes.
CASES = [
    (f"{OPENING} This sentence is:", OPENING),
    (f"{OPENING} This sentence is:", "Lyon is in France. This"),
    (f"{OPENING} Zebras purr. This sentence is:", f"{OPENING} Zebras purr."),
    (f"{OPENING} Zebras purr. This sentence is:", "Zebras purr."),
    (f"{OPENING} Да, é😀 is. So", "é😀 is."),
    ("The city of Lima is in Peru.", "The city of Lima is in Peru."),
    ("A", "A"),
]
PROMPTS = [prompt for prompt, _ in CASES]
SPANS = [(prompt.index(part), prompt.index(part) + len(part)) for prompt, part in CASES]


@torch.no_grad()
def plain_activations(model, ids):
    """[position, layer, width] residuals and heads of one prompt."""
    _, path, projection = tiny.FAMILIES[model.config.model_type]
    residual, heads, handles = [], [], []
    for block in model.get_submodule(path):
        handles += [
            block.get_submodule(projection).register_forward_pre_hook(
                lambda _, args: heads.append(args[0][0])
            ),
            block.register_forward_hook(
                lambda _, __, out: residual.append((out if isinstance(out, torch.Tensor) else out[0])[0])
            ),
        ]
    model(torch.tensor([ids]))
    for handle in handles:
        handle.remove()
    return torch.stack(residual, 1).numpy(), torch.stack(heads, 1).numpy()


@pytest.fixture(scope="module", params=product(tiny.FAMILIES, tiny.DEVICES), ids="-".join)
def pair(request, tmp_path_factory):
    return tiny.ours_and_plain(tmp_path_factory.mktemp("model"), *request.param)


@pytest.mark.parametrize("pool", ["last", "mean"])
def test_spans_equal_plain_transformers_packed_and_padded(pair, pool):
    lm, plain = pair
    expected = []
    for prompt, (start, end) in zip(PROMPTS, SPANS, strict=True):
        ids = lm.tokenizer(prompt).input_ids
        # Found without offsets: the span's tokens are those that its text adds to the text before it.
        first, last = (len(lm.tokenizer(prompt[:edge].rstrip()).input_ids) for edge in (start, end))
        first += lm.tokenizer.decode(ids[first]) == " "
        expected.append(
            [x[first:last].mean(0) if pool == "mean" else x[last - 1] for x in plain_activations(plain, ids)]
        )
    residual, heads = map(np.stack, zip(*expected, strict=True))
    assert tiny.worst_error(lm.capture(PROMPTS).residual, residual) > 0.1, "the span should matter"
    may_pack = plain.config.model_type not in tiny.UNPACKABLE
    for lm._engine.packed, lm._engine.size in product({may_pack, False}, (1, 30, 256)):
        found = lm.capture(PROMPTS, SPANS, pool)
        assert tiny.worst_error(found.residual, residual) < 1e-4
        assert tiny.worst_error(found.heads.reshape(heads.shape), heads) < 1e-4


@pytest.fixture(scope="module")
def lm(tmp_path_factory):
    return bs.LanguageModel.load(tiny.save(tmp_path_factory.mktemp("llama")), device="cpu")


def test_a_mean_without_spans_is_over_the_prompt_but_not_its_bos(lm):
    residual, _ = plain_activations(lm.model, lm.tokenizer(OPENING).input_ids)
    assert tiny.worst_error(lm.capture([OPENING], pool="mean").residual[0], residual[1:].mean(0)) < 1e-4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pool": "max"}, "allowed: last, mean"),
        ({"spans": []}, "each prompt needs one"),
        *(
            ({"spans": [span]}, "span of prompt 0")
            for span in [(3, 3), (0, 99), (-4, -1), (0.0, 2.0), 3, None]
        ),
    ],
)
def test_a_bad_span_is_refused(lm, options, message):
    with pytest.raises(bs.InputError, match=message):
        lm.capture([OPENING], **options)


def test_a_key_covers_the_span_and_is_unchanged_without_one(lm):
    encoder = Encoder(lm.tokenizer)

    def keys(template):
        positions = ("prompt_end", "statement_end", "statement_mean")
        encoded = [encoder.encode(template, [OPENING], position=position)[0] for position in positions]
        return [row_key(tokens, span_of(tokens)) for tokens in encoded]

    assert len(set(keys("{statement} So:"))) == 3
    assert keys("{statement}")[0] == keys("{statement}")[1] == row_key(lm.tokenizer(OPENING).input_ids)
    assert row_key([1, 2, 3]) == "e2e2033ae7e19d680599d4eb0a1359a2"  # as the first release made it


@pytest.mark.parametrize("context", ["Zebras purr.", (Message("user", "Where?"),)])
def test_the_likelihood_of_a_statement_is_conditional_on_its_context(lm, context):
    (ids,) = Encoder(lm.tokenizer).encode_from_start([InContext(OPENING, context)])
    start, end = span_of(ids)
    assert lm.tokenizer.decode(ids[start:]).strip() == OPENING and start > 3
    log_probs = lm.model(torch.tensor([ids])).logits[0].log_softmax(-1).detach()
    expected = sum(log_probs[place - 1, ids[place]].item() for place in range(start, end))
    assert lm._engine.log_probabilities([ids])[0] == pytest.approx(expected, rel=1e-5)
