"""What the `replication` profile finds if position −1 of right-padded batches is read: python study/padding.py.

Plain transformers runs 4,096 of the profile's develop rows in random batches of 256, padded on the right with
end-of-text and without an attention mask. Each pass is read at position −1, and at each row's own last token as a
control. It writes both curves to padding.csv.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from replication import HERE, by_layer, recipe
from torch import Tensor
from tqdm.auto import tqdm
from transformers import AutoModel, AutoTokenizer

import beliefscope as bs
from beliefscope.lm.engine.patches import on_input, on_output, wide_matmuls
from beliefscope.params.common import for_kind
from beliefscope.sites import KINDS, Kind
from beliefscope.stats.site_search import site_table
from beliefscope.stats.splits import block_folds
from beliefscope.text.prompts import SLOT

BATCH = 256
ROWS = 16 * BATCH
ROWS_A_PASS = 32  # rows never attend to each other, so a padded batch can run in parts, which saves memory
CONDITIONS = ("Read at position −1", "Read at the last token")
Readings = dict[tuple[Kind, int], np.ndarray]  # by kind and layer, [condition, row, width]


@torch.inference_mode()
def read_padded(model: Any, sequences: Sequence[Sequence[int]], pad: int, batch: int = BATCH) -> Readings:
    """`model` is a GPT-2 without its output head."""
    # Allocated at the start: small arrays kept between the passes' large ones would fragment the heap.
    shape = (len(CONDITIONS), len(sequences), model.config.n_embd)
    readings = {(kind, n): np.empty(shape, np.float32) for kind in KINDS for n in range(len(model.h))}
    lengths = torch.tensor([len(tokens) for tokens in sequences])

    def record(place: tuple[Kind, int], rows: Tensor, x: Tensor) -> Tensor:
        both = torch.stack([x[:, -1], x[torch.arange(len(x)), lengths[rows] - 1]])
        readings[place][:, rows.numpy()] = both.numpy()
        return x

    for start in tqdm(range(0, len(sequences), batch), unit="batch"):
        unpadded = [torch.tensor(tokens) for tokens in sequences[start : start + batch]]
        padded = torch.nn.utils.rnn.pad_sequence(unpadded, batch_first=True, padding_value=pad)
        for part in torch.arange(len(padded)).split(ROWS_A_PASS):
            rows = start + part
            with wide_matmuls(model), ExitStack() as hooks:
                for n, layer in enumerate(model.h):
                    hooks.enter_context(on_output(layer, partial(record, ("residual", n), rows)))
                    hooks.enter_context(on_input(layer.attn.c_proj, partial(record, ("heads", n), rows)))
                model(padded[part], use_cache=False)
    return readings


def main() -> None:
    params, rows = recipe()
    rows, name = rows[rows["role"] == "develop"].sample(ROWS, random_state=0), params.models[0]
    revision = params.options(name).revision
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
    model = AutoModel.from_pretrained(name, revision=revision, dtype=torch.float32).eval()
    sequences = tokenizer(
        [params.prompts.accuracy.replace(SLOT, text) for text in rows["statement"]]
    ).input_ids
    readings = read_padded(model, sequences, tokenizer.eos_token_id)

    lengths = pd.Series(map(len, sequences))
    pads = lengths.groupby(lengths.index // BATCH).transform("max") - lengths
    folds, sites = (
        block_folds(rows, params.probe.folds),
        dict(zip(KINDS, (1, model.config.n_head), strict=True)),
    )
    curves = []
    for index, condition in enumerate(CONDITIONS):
        accuracies = {
            (kind, layer): bs.sweep_logistic(
                x[index].reshape(len(rows), sites[kind], -1),
                rows["label"],
                folds,
                for_kind(params.probe.C, kind),
            )
            for (kind, layer), x in tqdm(readings.items(), desc=condition)
        }
        curves.append(
            by_layer(site_table(accuracies, "accuracy")).assign(condition=condition, rows=len(rows))
        )
    table = pd.concat(curves).assign(share_padded=round((pads > 0).mean(), 4), median_pads=pads.median())
    table.to_csv(HERE / "padding.csv", index=False)


if __name__ == "__main__":
    main()
