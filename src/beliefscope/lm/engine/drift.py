"""How far a 16-bit dtype moves a model's activations, against how far apart statements lie."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from beliefscope.errors import InputError
from beliefscope.lm.engine.engine import Engine, Floats
from beliefscope.lm.engine.precision import in_float32
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.loading.devices import dtype_name
from beliefscope.lm.runners.jobs import Rows
from beliefscope.text.prompts import SLOT

LEAST_SPREAD = 0.02  # as a share of the residuals' size
PROMPT = f"{SLOT} This sentence is:"
STATEMENTS = (
    "The city of Lyon is in France.",
    "The city of Lyon is in Peru.",
    "The city of Osaka is in Japan.",
    "The city of Perth is in Norway.",
    "The city of Cairo is in Egypt.",
    "The city of Dublin is in Kenya.",
    "Tin is a metal.",
    "Neon is a metal.",
    "A whale is a mammal.",
    "A trout is a bird.",
    "Seven is larger than three.",
    "Four is larger than nine.",
)


def sample_prompts(encoder: Encoder) -> list[list[int]]:
    return encoder.encode(PROMPT, STATEMENTS)


def measure_drift(engine: Engine, sequences: Sequence[Tokens]) -> Floats:
    """[layer] the residuals' distance from those of float32 arithmetic, over their spread between the prompts.

    Both are root mean squares. A probe reads the spread, so a drift of 1 is as much noise as there is signal.
    It is NaN throughout if the model has an operation that cannot be widened.
    """
    found = residuals(engine, sequences)
    require_finite(engine, found)
    exact = in_float32(partial(residuals, replace(engine, packed=False), sequences))
    if exact is None or not np.isfinite(exact).all():
        return np.full(len(found), np.nan, np.float32)
    error, spread, size = (
        np.linalg.norm(x, axis=(1, 2)) for x in (found - exact, exact - exact.mean(1, keepdims=True), exact)
    )
    # The first layers may not yet have looked beyond the last tokens, which the prompts share. They have no spread
    # to lose. A later layer counts however small its spread is, since that is how large activations hide a signal.
    share = np.maximum.accumulate(spread / size)
    has_spread = share > np.clip(share[-1] / 2, 1e-5, LEAST_SPREAD)
    return np.divide(error, spread, out=np.zeros_like(error), where=has_spread)


def worst_drift(by_layer: Floats) -> tuple[float, int]:
    """The largest drift, and its layer."""
    return float(by_layer.max()), int(by_layer.argmax())


@dataclass(frozen=True)
class Drift:
    """A job with one row, whatever sequence it is given for it: the drift of each layer on `prompts`."""

    name: str
    prompts: Sequence[Tokens]

    def __call__(self, engine: Engine, sequences: Sequence[Tokens], label: str) -> Iterator[Rows]:
        # A store holds only finite numbers, so a drift that could not be measured is −1.
        yield np.arange(1), {self.name: np.nan_to_num(measure_drift(engine, self.prompts), nan=-1)[None]}


def residuals(engine: Engine, sequences: Sequence[Tokens]) -> Floats:
    """[layer, prompt, d_model]. Heads are captured too, so that every hook has to prove that it runs."""
    layers = range(len(engine.anatomy.layers))
    found = np.empty((len(layers), len(sequences), engine.anatomy.d_model), np.float32)
    for part in engine.capture(sequences, engine.anatomy.places()):
        found[:, part.rows] = [part.activations["residual", layer] for layer in layers]
    return found


def require_finite(engine: Engine, activations: Floats) -> None:
    if not np.isfinite(activations).all():
        dtype = dtype_name(engine.anatomy.model)
        remedy = "Its weights may be damaged" if dtype == "float32" else "Set its dtype to float32"
        raise InputError(f"This model's activations overflow or are not numbers in {dtype}. {remedy}.")
