"""Read prompts that arrive one at a time, computing only what each does not share with the one before."""

from collections.abc import Collection
from os.path import commonprefix

import numpy as np

from beliefscope.lm.engine.anatomy import Place
from beliefscope.lm.engine.engine import Engine, Floats, check_token_ids
from beliefscope.lm.engine.forward import run
from beliefscope.lm.engine.packed import Pack, Past
from beliefscope.lm.engine.patches import wide_matmuls
from beliefscope.lm.engine.pooling import span_of
from beliefscope.lm.engine.trie import Tokens, Trie


class PrefixCache:
    """It has keys and values of its own, so it leaves those of a generation in progress alone."""

    def __init__(self, engine: Engine, places: Collection[Place]) -> None:
        self._engine, self._places = engine, places
        self._tokens: list[int] = []
        self._past: Past = {}

    def capture(self, tokens: Tokens) -> dict[Place, Floats]:
        """What `Engine.capture` gives for this one prompt."""
        engine, anatomy = self._engine, self._engine.anatomy
        shared = len(commonprefix([self._tokens, list(tokens)[:-1]]))  # noqa: RUF071  these are not paths
        if span_of(tokens) or not engine.may_pack(len(tokens)) or len(tokens) - shared > engine.size:
            return next(engine.capture([tokens], self._places)).activations
        anatomy.require_ready()
        engine.check_lengths([len(tokens)])
        check_token_ids(anatomy, [tokens])
        past = {layer: (k[:, :, :shared], v[:, :, :shared]) for layer, (k, v) in self._past.items()}
        nodes = np.arange(len(tokens))
        pack = Pack(anatomy, Trie.of([tokens]), past, nodes, nodes[shared:], slice(0, 1))
        with wide_matmuls(anatomy.model):
            reading = run(anatomy, pack.prefill(), read=self._places)
        self._tokens, self._past = list(tokens), past
        return {
            place: anatomy.split_heads(place, values.float().cpu().numpy())
            for place, values in reading.activations.items()
        }
