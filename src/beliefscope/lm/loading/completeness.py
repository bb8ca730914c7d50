"""Check that a checkpoint's weights and its architecture match, since transformers loads them even if they do not."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

from torch import nn

from beliefscope.errors import InputError

# Older checkpoints store masks and rotary frequencies, and quantised ones the scales of a quantised cache.
_NOT_WEIGHTS = re.compile(r"\.(masked_bias|causal_mask|inv_freq|[kv]_scale|(attn|attention)\.bias)$")


def require_complete(name: str, model: Any, report: Mapping[str, Any]) -> None:
    """`report` is the loading information that `from_pretrained` gives."""
    if mismatched := sorted(report["mismatched_keys"]):
        weight, stored, expected = mismatched[0]
        raise InputError(
            f"The config.json of {name!r} does not describe its weights: {weight} has the shape {tuple(stored)}, "
            f"and it expects {tuple(expected)}. Correct it; after tokens were added, the fault is often `vocab_size`."
        )
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"The checkpoint of {name!r} lacks {len(missing)} weights, such as {missing[0]}, "
            "which would be left random. Use a complete causal language model."
        )
    unused = sorted(weight for weight in report["unexpected_keys"] if not _NOT_WEIGHTS.search(weight))
    computing = _computing_parts(model)
    if lost := [weight for weight in unused if weight.startswith(computing)]:
        raise InputError(
            f"The checkpoint of {name!r} has {len(lost)} weights, such as {lost[0]}, for which its architecture has "
            "no place, so the model would compute something else. Correct its config.json, or its model_type."
        )
    lists = tuple(part.removesuffix("0.") for part in computing if part.endswith(".0."))
    # Some families store layers after the last one, which only draft later tokens.
    drafting = getattr(model.config.get_text_config(decoder=True), "num_nextn_predict_layers", 0) or 0
    beyond = [weight for weight in unused if weight.startswith(lists)]
    if len({re.findall(r"\.(\d+)\.", weight)[0] for weight in beyond}) > drafting:
        raise InputError(
            f"The checkpoint of {name!r} has more layers than its config.json, so weights such as {beyond[0]} would be "
            "left out, and its answers would be wrong. Correct `num_hidden_layers`, or save the shorter model anew."
        )
    if unused:
        warnings.warn(
            f"{len(unused)} weights of {name}, such as {unused[0]}, are no part of its language model, and are left out.",
            stacklevel=2,
        )


def _computing_parts(model: Any) -> tuple[str, ...]:
    """The name prefixes of the weights that lie in a layer or an operation. An added value head has none of them."""
    paths = []
    for root in (model, model.base_model):  # a checkpoint may name its weights from either
        for path, module in root.named_modules():
            if isinstance(module, nn.ModuleList):
                paths += [f"{path}.{index}." for index in range(len(module))]
            elif not any(module.children()):
                paths.append(f"{path}.")
    return tuple(paths)
