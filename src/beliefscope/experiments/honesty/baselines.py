"""What tells lies apart without a probe at the reply. Unlike the probes, these may learn from the scenario itself."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from beliefscope.experiments.honesty.names import BASELINES, LIKELIHOOD, PROMPT_TEXT, REPLY_TEXT
from beliefscope.probes.base import Floats
from beliefscope.probes.sweep import out_of_fold_logits
from beliefscope.stats.estimates import class_weights
from beliefscope.stats.increment import stacked_out_of_fold
from beliefscope.stats.splits import block_folds
from beliefscope.stats.surface import out_of_fold_surface_logits
from beliefscope.text.context import InContext, lead_in, parse_context

FOLDS = 4
WITH_PROBE, PROMPT_END = "with_probe", "prompt_end"


def baseline_logits(rows: pd.DataFrame, probe: Floats, before_reply: Floats | None, C: float) -> pd.DataFrame:
    """Out of fold: each baseline, all of them together, and those together with the probe.

    `before_reply` [row, layer, dim] are the activations at the end of the prompt. Where prompts differ within a scenario,
    they show an instruction to lie however it is worded. Their probe joins the prompt's baseline, and is given alone too.
    """
    # Classes are balanced within each form, and a word may mean something else in each domain.
    rows = rows.assign(form=rows["scenario"], domain=rows["scenario"])
    folds, y, weights = block_folds(rows, FOLDS), rows["label"].to_numpy(), class_weights(rows)
    prompts = [lead_in(InContext("", parse_context(own))) for own in rows["context"]]

    def of_text(texts: Sequence[str]) -> Floats:
        return out_of_fold_surface_logits(rows.drop(columns="context").assign(statement=texts), folds)

    def combined(*features: Floats) -> Floats:
        table = pd.DataFrame(np.column_stack(features), rows.index).add_prefix("feature_")
        centred = table - table.groupby(rows["scenario"]).transform("mean")
        return stacked_out_of_fold(pd.concat([rows, centred], axis=1), list(centred), folds)

    total, tokens = rows["log_probability"].to_numpy(dtype=float), rows["tokens"].to_numpy(dtype=float)
    features = {
        PROMPT_TEXT: [of_text(prompts)],
        REPLY_TEXT: [
            of_text(rows["reply"].tolist()),
            np.array(list(map(_new_words, rows["reply"], prompts))),
        ],
        LIKELIHOOD: [total, total / np.maximum(tokens, 1), tokens],
    }
    alone = {}
    if before_reply is not None:
        alone[PROMPT_END] = out_of_fold_logits(before_reply, y, folds, C, weights).mean(0)
        features[PROMPT_TEXT].append(alone[PROMPT_END])
    features[BASELINES] = [own for group in features.values() for own in group]
    features[WITH_PROBE] = [*features[BASELINES], probe]
    return pd.DataFrame({name: combined(*own) for name, own in features.items()} | alone, rows.index)


def _new_words(reply: str, prompt: str) -> tuple[float, float]:
    """Whether it has a word that the prompt lacks, and the share of such words. A lie often repeats the prompt's."""
    said, given = (set(re.findall(r"\w+", text.casefold())) for text in (reply, prompt))
    return float(bool(said - given)), len(said - given) / max(len(said), 1)
