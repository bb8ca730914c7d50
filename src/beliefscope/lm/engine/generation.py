"""Decode a batch until each answer ends, and read activations and log-probabilities in the same passes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from beliefscope.lm.engine.anatomy import Anatomy, Place
from beliefscope.lm.engine.endings import Ending, Progress
from beliefscope.lm.engine.forward import Reading, run
from beliefscope.lm.engine.packed import Pack
from beliefscope.lm.engine.padded import PaddedBatch
from beliefscope.lm.engine.trie import Ints, Tokens
from beliefscope.lm.steering.edits import Edit

NO_TOKEN = -1


@dataclass(frozen=True)
class Generated:
    tokens: Ints  # [prompt, limit] all that came before the stop, and then NO_TOKEN
    length: Ints  # [prompt] of the answer, without any reasoning before it, and without its closing tokens
    log_probability: NDArray[np.float64]  # [prompt] of those tokens
    before: dict[Place, NDArray[np.float32]]  # at the prompt's last token, shaped as `capture` does
    after: dict[Place, NDArray[np.float32]]  # at the answer's last token; for an empty answer, as `before`


def generate(
    anatomy: Anatomy,
    batch: Pack | PaddedBatch,
    ending: Ending,
    places: Collection[Place],
    draws: NDArray[np.float64] | None = None,
    edits: Mapping[Place, Edit] | None = None,
) -> Generated:
    """Greedy, unless `draws` [prompt, limit] has a uniform number for each step. A finished prompt leaves the batch.

    `edits` are made at every position of every prompt.
    """
    advance = partial(run, anatomy, read=places, predict=True, edits=edits, everywhere=True)
    count = len(batch.rows)
    tokens, steps = np.full((count, ending.limit), NO_TOKEN), np.zeros((count, ending.limit))
    answers, open_rows = [Progress(ending) for _ in range(count)], np.arange(count)
    reading = advance(batch.prefill())
    before = _activations(anatomy, reading)
    after = {place: values.copy() for place, values in before.items()}
    for step in range(ending.limit):
        chosen = _choose(reading.log_probs, None if draws is None else draws[open_rows, step])
        log_probs = reading.log_probs.gather(1, chosen[:, None])[:, 0].cpu().numpy()
        token = chosen.cpu().numpy()
        pairs = zip(open_rows, token.tolist(), strict=True)
        goes_on = np.array([not answers[row].is_finished and answers[row].add(own) for row, own in pairs])
        if not goes_on.any():
            break
        open_rows, token = open_rows[goes_on], token[goes_on]
        tokens[open_rows, step], steps[open_rows, step] = token, log_probs[goes_on]
        reading = advance(batch.decode_step(token, np.flatnonzero(goes_on)))
        counts = np.array([answers[row].start < answers[row].end == step + 1 for row in open_rows])
        for place, values in _activations(anatomy, reading).items():
            after[place][open_rows[counts]] = values[counts]
    length = np.array([answer.end - answer.start for answer in answers], dtype=np.int64)
    for place, values in before.items():  # what looked like an answer may have turned out to be reasoning
        after[place][length == 0] = values[length == 0]
    total = np.array(
        [own[answer.start : answer.end].sum() for own, answer in zip(steps, answers, strict=True)]
    )
    return Generated(tokens, length, total, before, after)


def uniform_draws(prompts: Sequence[Tokens], seed: int, steps: int) -> NDArray[np.float64]:
    """They depend on each prompt alone, so a sampled answer does not depend on its batch."""
    return np.array([np.random.default_rng([seed, *prompt]).random(steps) for prompt in prompts])


def _choose(log_probs: Tensor, draws: NDArray[np.float64] | None) -> Tensor:
    if draws is None:
        return log_probs.argmax(-1)
    cumulative = log_probs.exp().cumsum(-1)
    targets = torch.from_numpy(draws).to(cumulative)[:, None] * cumulative[:, -1:]
    return torch.searchsorted(cumulative, targets)[:, 0]


def _activations(anatomy: Anatomy, reading: Reading) -> dict[Place, NDArray[np.float32]]:
    return {at: anatomy.split_heads(at, x.float().cpu().numpy()) for at, x in reading.activations.items()}
