"""Check at load time that the engine is exact: some architectures accept our input but compute something else."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from beliefscope.errors import InputError
from beliefscope.lm.engine.drift import require_finite, residuals
from beliefscope.lm.engine.engine import Engine, Floats
from beliefscope.lm.engine.packed import may_pack
from beliefscope.lm.engine.precision import NARROW, float32_head, in_float32
from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.steering.intervene import is_intervened
from beliefscope.sites import Intervention, Site

# Rounding keeps the relative error under these; a model that ignores the mask or the positions is off by far more.
TOLERANCE = {torch.float32: 5e-3, torch.float16: 5e-2, torch.bfloat16: 1e-1}
# Two 16-bit passes may also differ by this many times their distance from float32 arithmetic.
ROUNDING_MARGIN = 3
TOKENS = 256  # whose probabilities are compared

# An architecture that cannot pack still gets an unbranched trie right. So these prompts branch, and one is a
# prefix of another.
BRANCHES = ([1, 2, 3, 4, 5, 6], [1, 2, 3], [1, 2, 7, 8, 9], [1, 10, 11], [12, 13, 3, 4], [12, 13, 14, 15])
# Beside these, the branches fill a pack that is wide enough for attention to be computed in tiles.
FILLERS = tuple([2, first, 3, first + 1, 4] for first in range(14))


def packing_fault(engine: Engine) -> str | None:
    """Why this model must not be packed, or None if packed and padded passes agree.

    A model is refused if even its padded passes are not exact.
    """
    anatomy, padded = engine.anatomy, replace(engine, packed=False)
    branches, fillers = (
        [[(token * 37) % anatomy.vocabulary for token in tokens] for tokens in prompts]
        for prompts in (BRANCHES, FILLERS)
    )
    by_layer = residuals(padded, branches)
    require_finite(engine, by_layer)
    # A steered pass skips the layers below its edit, and the last layer may need what they would have computed.
    late, vector = max(len(anatomy.layers) - 2, 0), np.random.default_rng(0).normal(size=anatomy.d_model)
    edits = [Intervention({Site(n): vector * np.median(np.abs(by_layer[n]))}) for n in (late // 2, late)]

    expected = [*_predictions(padded, branches[:3], edits), by_layer[-1]]
    allowed = np.full(len(expected), TOLERANCE.get(anatomy.model.dtype, TOLERANCE[torch.float32]))
    if anatomy.model.dtype in NARROW and (
        widened := in_float32(
            lambda: [*_predictions(padded, branches[:3], edits), residuals(padded, branches)[-1]]
        )
    ):
        allowed = np.fmax(allowed, ROUNDING_MARGIN * _errors(expected, widened))
    if excess := _excess([_plain_prediction(engine, branches[1])], [expected[0][1]], allowed[:1]):
        raise InputError(
            f"Cannot use this {anatomy.config.model_type} model: in a padded batch, its predictions differ by "
            f"{excess:.1%} from those for one prompt alone."
        )
    if not may_pack(anatomy):
        return "it has recurrent layers, or it or its adapter reads a token's position from its place in the input"
    if is_intervened(anatomy):
        return "that cannot be tested inside `intervene`"
    try:
        tiled = residuals(replace(engine, packed=True, size=128), branches + fillers)[-1, : len(branches)]
        # Packs of six tokens use the cache between them, and give each edit a pass of its own.
        predicted = _predictions(replace(engine, packed=True, size=6), branches[:3], edits, apart=True)
    except InputError as error:
        return f"a trial of that was refused: {error}".rstrip(".")
    except (RuntimeError, ValueError, TypeError, IndexError, KeyError, AttributeError) as error:
        return f"a trial of that raised {type(error).__name__}: {error}"
    if excess := _excess([*predicted, tiled], expected, allowed):
        return f"in a trial, that made its results differ by {excess:.1%}"
    return None


def _errors(found: Sequence[Floats], expected: Sequence[Floats]) -> np.ndarray:
    """For each pair of arrays, the relative error of the worst prompt."""
    size = partial(np.linalg.norm, axis=-1)
    return np.array([np.max(size(f - e) / (size(e) + 1e-30)) for f, e in zip(found, expected, strict=True)])


def _excess(found: Sequence[Floats], expected: Sequence[Floats], allowed: Floats) -> float:
    """The largest relative error, or 0 if rounding explains each."""
    errors = _errors(found, expected)
    return 0 if (errors <= allowed).all() else float(errors.max())


def _predictions(
    engine: Engine, sequences: Sequence[Tokens], edits: Sequence[Intervention], *, apart: bool = False
) -> list[Floats]:
    """[prompt, token] the unsteered logits, and then the change that each edit makes to them."""
    tokens = range(min(engine.anatomy.vocabulary, TOKENS))
    results = [
        engine.steer(sequences, tokens, group) for group in ([[e] for e in edits] if apart else [edits])
    ]
    unsteered = _logits(results[0].before)
    return [unsteered, *(_logits(after) - unsteered for result in results for after in result.after)]


def _logits(probabilities: Floats) -> Floats:
    """Centred, since what all tokens share would make any error look small."""
    logarithms = np.log(probabilities + 1e-30)
    return logarithms - logarithms.mean(-1, keepdims=True)


@torch.inference_mode()
def _plain_prediction(engine: Engine, tokens: Tokens) -> Floats:
    model = engine.anatomy.model
    with float32_head(model), torch.compiler.set_stance("force_eager"):
        logits = model(input_ids=torch.tensor([tokens], device=engine.anatomy.device)).logits[0, -1]
    probabilities = logits.float().softmax(-1)[: min(engine.anatomy.vocabulary, TOKENS)]
    return _logits(probabilities.cpu().numpy())
