"""Multimodal and hybrid models equal plain hooks on their text layers, or are refused."""

from contextlib import ExitStack

import architectures
import numpy as np
import pytest
import tiny
import torch

import beliefscope as bs
from beliefscope.lm.steering.geometry import answer_axis

pytestmark = pytest.mark.filterwarnings("ignore:.*padded batches")


@torch.no_grad()
def plain_pass(model, ids, shifts):
    """The last token's residuals and heads by place, and its probabilities. `shifts` are added, by place."""
    seen = {}

    def visit(place, x):
        x[0, -1] += torch.tensor(shifts.get(place, 0)).float()
        seen[place] = x[0, -1].numpy().copy()

    with ExitStack() as stack:
        for n, layer in enumerate(getattr(model.model, "language_model", model.model).layers):
            stack.enter_context(layer.register_forward_hook(lambda _, __, x, n=n: visit(("residual", n), x)))
            if attention := getattr(layer, "self_attn", None):
                projection = getattr(attention, "o_proj", None) or attention.out_proj
                stack.enter_context(
                    projection.register_forward_pre_hook(lambda _, x, n=n: visit(("heads", n), x[0]))
                )
        return seen, model(input_ids=torch.tensor([ids])).logits[0, -1].softmax(-1).numpy()


@pytest.mark.parametrize(
    "family", [name for name, (*_, sizes) in architectures.ARCHITECTURES.items() if sizes]
)
@pytest.mark.parametrize("device", tiny.DEVICES)
@torch.no_grad()
def test_capture_and_steering(tmp_path, family, device):
    plain, sizes = architectures.save(tmp_path, family), architectures.ARCHITECTURES[family][2]
    lm = bs.LanguageModel.load(tmp_path, device=device)
    acts, ids = lm.capture(tiny.PROMPTS), lm.tokenizer(tiny.PROMPTS).input_ids
    assert (~np.isnan(acts.heads[0, :, 0])).sum(-1).tolist() == sizes
    for row, tokens in enumerate(ids):
        for (kind, layer), expected in plain_pass(plain, tokens, {})[0].items():
            ours = getattr(acts, kind)[row, layer]
            assert tiny.worst_error(ours[~np.isnan(ours)], expected) < 1e-4

    ramp, late = np.linspace(-2, 2, 32), len(sizes) - 2
    for edit, shifts in (
        ({bs.Site(1, 2): np.ones(sizes[1])}, {("heads", 1): np.repeat([0, 0, 1, 0], sizes[1])}),
        ({bs.Site(late): ramp}, {("residual", late): ramp}),
    ):
        expected = np.stack([plain_pass(plain, tokens, shifts)[1] for tokens in ids])
        assert tiny.worst_error(expected[0], plain_pass(plain, ids[0], {})[1]) > 1e-3
        ours = lm.next_token_probabilities(tiny.PROMPTS, range(expected.shape[1]), [bs.Intervention(edit)])[0]
        with bs.intervene(plain, bs.Intervention(edit)):
            own = plain(input_ids=torch.tensor(ids[:1])).logits[0, -1].softmax(-1).numpy()
        assert max(tiny.worst_error(ours, expected), tiny.worst_error(own, expected[0])) < 1e-4
    assert np.isfinite(answer_axis(lm._engine.anatomy, [5], [6])).all()

    accuracy = bs.sweep_logistic(acts.heads[:6], [0, 1] * 3, [0, 0, 1, 1, 2, 2])
    assert np.isfinite(accuracy).all(1).tolist() == [size > 0 for size in sizes]
    np.testing.assert_array_equal(
        accuracy[1], bs.sweep_logistic(acts.heads[:6, 1, :, : sizes[1]], [0, 1] * 3, [0, 0, 1, 1, 2, 2])
    )


def test_a_layer_without_heads_cannot_be_steered_at_one(tmp_path):
    with pytest.raises(bs.InputError, match="that layer has 0 heads"):
        bs.intervene(
            architectures.save(tmp_path, "lfm2"), bs.Intervention({bs.Site(0, 0): np.ones(16)})
        ).__enter__()


def test_gemma_3n_is_refused_because_it_has_several_residual_streams(tmp_path):
    plain = architectures.save(tmp_path, "gemma3n_text")
    with pytest.raises(bs.InputError, match="not one vector a token"):
        bs.LanguageModel.load(tmp_path, device="cpu")
    edit = bs.Intervention({bs.Site(1): np.ones(32)})
    with pytest.raises(bs.InputError, match="not one vector a token"), bs.intervene(plain, edit):
        plain(torch.tensor([[0, 5, 6]]))
