"""Check at load time that packing is exact: some architectures accept a pack but compute something else."""

from dataclasses import replace

import numpy as np
import torch

from beliefscope.lm.engine import Engine
from beliefscope.lm.packed import may_pack
from beliefscope.sites import Intervention, Site

# Rounding keeps the relative error under these; a model that ignores the mask or the positions is off by far more.
TOLERANCE = {torch.float32: 5e-3, torch.float16: 5e-2, torch.bfloat16: 1e-1}

# An architecture that cannot pack still gets an unbranched trie right. So these prompts branch, and one is a
# prefix of another.
BRANCHES = ([1, 2, 3, 4, 5, 6], [1, 2, 3], [1, 2, 7, 8, 9], [1, 10, 11], [12, 13, 3, 4], [12, 13, 14, 15])


def packing_fault(engine: Engine) -> str | None:
    """Why this model must not be packed, or None if packed and padded passes agree."""
    anatomy = engine.anatomy
    if not may_pack(anatomy):
        return "its layers do not take token order from position ids alone"
    expected = _sample_outputs(replace(engine, packed=False))
    try:
        found = _sample_outputs(replace(engine, packed=True, size=12))  # two packs, so the cache is used
    except (RuntimeError, ValueError, TypeError, IndexError, KeyError, AttributeError) as error:
        return f"a packed pass raised {type(error).__name__}: {error}"
    errors = [np.linalg.norm(f - e) / np.linalg.norm(e) for f, e in zip(found, expected, strict=True)]
    if not np.max(errors) <= TOLERANCE.get(anatomy.model.dtype, TOLERANCE[torch.float32]):
        return f"packed and plain passes differ by {np.max(errors):.1e}"
    return None


def _sample_outputs(engine: Engine) -> list[np.ndarray]:
    """Each prompt's final residual, and the steered predictions."""
    anatomy = engine.anatomy
    final = len(anatomy.layers) - 1
    vocabulary = anatomy.model.get_input_embeddings().num_embeddings
    sequences = [[(token * 37) % vocabulary for token in branch] for branch in BRANCHES]
    residual = np.zeros((len(sequences), anatomy.d_model))
    for part in engine.capture(sequences, [("residual", final)]):
        residual[part.rows] = part.activations["residual", final]
    vector = np.random.default_rng(0).normal(size=anatomy.d_model) * np.median(np.abs(residual)) / 10
    middle = max(final - 1, 0) // 2
    edit = Intervention({Site(middle): vector})
    steered = engine.steer(sequences[:3], range(min(vocabulary, 256)), [edit]).after
    return [*residual, np.log(steered + 1e-30)]
