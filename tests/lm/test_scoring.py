"""Likelihoods and answers under edits at every position, against plain transformers, one sequence at a time."""

import warnings

import architectures
import numpy as np
import pytest
import tiny
import torch

import beliefscope as bs
from beliefscope.lm.engine.endings import Ending
from beliefscope.lm.engine.pooling import Spanned
from beliefscope.lm.runners.answering import TOKENS, Answer
from beliefscope.lm.runners.jobs import ScoreEdited, collect


def edits_for(anatomy):
    rng, layer = np.random.default_rng(0), min(anatomy.heads)
    residual, head = (rng.normal(size=size) for size in (anatomy.d_model, anatomy.heads[layer].size))
    sites = [
        {bs.Site(1): residual},
        {bs.Site(layer, 1): head},
        {bs.Site(2): residual, bs.Site(layer, 0): head},
    ]
    return [bs.Intervention(own, every_position=True) for own in sites]


def spanned(lm):
    return [Spanned(ids, (max(1, len(ids) - 4), len(ids))) for ids in lm.tokenizer(tiny.PROMPTS).input_ids]


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_likelihood_and_kl(tmp_path, family):
    lm, plain = tiny.ours_and_plain(tmp_path, family, "cpu")
    lm._engine.size = 16  # so that a shared opening is needed by several packs
    sequences, edits = spanned(lm), edits_for(lm._engine.anatomy)
    found = collect(ScoreEdited(edits)(lm._engine, sequences, ""))
    for row, ids in enumerate(sequences):
        places = np.arange(*ids.span)
        p = np.array(
            [[tiny.plain_pass(plain, ids[:at], edit)[2] for at in places] for edit in (None, *edits)]
        )
        expected = np.log(p[:, range(len(places)), np.array(ids)[places]]).sum(1)
        np.testing.assert_allclose(found["log_probability"][row], expected, atol=1e-4)
        np.testing.assert_allclose(found["kl"][row], (p[0] * np.log(p[0] / p)).sum((1, 2)), atol=1e-4)
    assert (found["kl"][:, 1:].sum(0) > 1e-3).all()


@pytest.mark.parametrize("family", ["gemma4_text", "qwen3_5_text", "mistral3"])
def test_hybrid_models_and_those_that_share_keys(tmp_path, family):
    architectures.save(tmp_path, family)
    with warnings.catch_warnings(action="ignore"):
        lm = bs.LanguageModel.load(tmp_path)
    sequences, edits = spanned(lm), edits_for(lm._engine.anatomy)
    found = collect(ScoreEdited(edits)(lm._engine, sequences, ""))["log_probability"]
    for column, edit in enumerate(edits, 1):
        with bs.intervene(lm.model, edit), torch.no_grad():
            for row, ids in enumerate(sequences):
                logs = lm.model(input_ids=torch.tensor([ids])).logits[0].log_softmax(-1)
                expected = sum(float(logs[at - 1, ids[at]]) for at in range(*ids.span))
                assert found[row, column] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("family", ["llama", "bloom"])
def test_greedy_answers(tmp_path, family):
    lm, plain = tiny.ours_and_plain(tmp_path, family, "cpu")
    prompts, edit = lm.tokenizer(tiny.PROMPTS).input_ids, edits_for(lm._engine.anatomy)[2]
    found, unedited = (
        collect(Answer(Ending(4, [], []), {}, {}, intervention=own)(lm._engine, prompts, ""))[TOKENS]
        for own in (edit, None)
    )
    for ids, tokens in zip(prompts, found.tolist(), strict=True):
        assert tokens == [tiny.plain_pass(plain, ids + tokens[:step], edit)[2].argmax() for step in range(4)]
    assert (found != unedited).any()
