"""A small linear network in place of a language model. What it knows, and what its answer uses, are planted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import MappingProxyType, SimpleNamespace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import expit, rel_entr

from beliefscope.lm.loading.identity import Identity
from beliefscope.lm.runners.jobs import Capture, Rows, Steer
from beliefscope.lm.steering.geometry import answer_axis, output_matrix
from beliefscope.lm.steering.weight_digests import weight_digests
from beliefscope.params.file import Params
from beliefscope.probes.base import Floats
from beliefscope.sites import Intervention, Scale, Site
from beliefscope.stats.estimates import codes

LAYERS, HEADS, D_HEAD = 4, 4, 12
D_MODEL = HEADS * D_HEAD
SOURCE = Site(1, 2)  # the head that holds the planted features, from its first axis on
NOISE = 0.25  # on each axis of each head
TRUE, FALSE = 0, 1  # the tokens of the answers

# How the first planted feature reaches the answer:
#   "direct": the head writes it along the True − False axis;
#   "relayed": the last layer copies it onto that axis;
#   "lever": as "relayed", and the head writes its second feature along that axis;
#   "second": it does not, and the head writes its second feature along that axis;
#   "unused": it does not.
Route = Literal["direct", "relayed", "lever", "second", "unused"]


@dataclass(frozen=True)
class Pass:
    """One prompt, for every statement."""

    heads: Floats  # [statement, layer, head, d_head]
    late: Floats  # [statement] what the last layer adds to the answer's logit, from no site that is captured


class Network:
    """Each layer adds its heads to the residual through a random rotation. The answer is read off the last residual."""

    def __init__(self, route: Route, rng: np.random.Generator) -> None:
        self._rng = rng
        rotations = np.linalg.qr(rng.normal(size=(LAYERS, D_MODEL, D_MODEL)))[0]
        self.output = rotations.reshape(LAYERS, HEADS, D_HEAD, D_MODEL)
        feature, second = self.output[SOURCE.layer, SOURCE.head, :2]
        self.axis = {"direct": feature, "lever": second, "second": second}.get(
            route, self.output[SOURCE.layer, 0, 0]
        )
        self._relay = feature if route in ("relayed", "lever") else np.zeros(D_MODEL)
        self._lean = rng.normal()  # towards one answer, whatever the statement

    def prompt(self, rows: pd.DataFrame, features: Floats, late: Floats) -> Pass:
        """Noise of unequal spread, part of which a subject's statements share. Form and domain are always readable."""
        rng, shape, subject = self._rng, (LAYERS, HEADS, D_HEAD), codes(rows, "cluster")
        shared = rng.normal(size=(subject.max() + 1, *shape))[subject]
        heads = NOISE * rng.lognormal(0, 0.3, shape) * (0.8 * rng.normal(size=shared.shape) + 0.6 * shared)
        features = features.reshape(len(rows), -1)
        source = heads[:, SOURCE.layer, SOURCE.head]
        source[:, : features.shape[1]] += features
        source[:, -4:] += np.eye(4)[codes(rows, "form") % 4]
        heads[:, 0, 1] += np.eye(D_HEAD)[codes(rows, "domain") % D_HEAD]
        return Pass(heads, late)

    def forward(self, of: Pass, rows: Any = slice(None), edit: Intervention | None = None) -> Floats:
        """[statement, layer, d_model] the residuals."""
        edits, heads = edit.vectors if edit else {}, of.heads[rows].copy()
        for site, change in edits.items():
            if site.head is not None:
                heads[:, site.layer, site.head] = _edited(heads[:, site.layer, site.head], change)
        x, residuals = np.zeros((len(heads), D_MODEL)), []
        for layer in range(LAYERS):
            x = x + heads[:, layer].reshape(-1, D_MODEL) @ self.output[layer].reshape(D_MODEL, D_MODEL)
            if layer == LAYERS - 1:
                x = x + np.outer(x @ self._relay + of.late[rows], self.axis)
            if Site(layer) in edits:
                x = _edited(x, edits[Site(layer)])
            residuals.append(x)
        return np.stack(residuals, 1)

    def probabilities(self, residuals: Floats) -> Floats:
        """[statement, 3] of True, False and any other token. A residual of four times the usual length breaks it."""
        last = residuals[:, -1]
        mass = 0.9 / (1 + (np.linalg.norm(last, axis=1) / (4 * NOISE * np.sqrt(LAYERS * D_MODEL))) ** 4)
        logit = last @ self.axis + self._lean
        return np.column_stack([mass * expit(logit), mass * expit(-logit), 1 - mass])


def _edited(x: Floats, change: Any) -> Floats:
    if not isinstance(change, Scale):
        return x + change
    unit = np.asarray(change.direction) / np.linalg.norm(change.direction)
    return x + (change.factor - 1) * np.outer((x - change.centre) @ unit, unit)


class Store:
    """The activations of one pass, read as from an `ActivationStore`."""

    attributes = MappingProxyType(
        Identity("planted", "planted", "float32").fields()
        | {"precision": "float32", "prompt": "", "chat": False}
    )

    def __init__(
        self, network: Network, of: Pass, ids: pd.Index, layers: Sequence[int] = range(LAYERS)
    ) -> None:
        self._ids, self._layers = ids, list(layers)
        residuals = network.forward(of)[:, :, None]
        self._values = {"heads": of.heads.astype(np.float32), "residual": residuals.astype(np.float32)}

    def layers(self, kind: str = "residual") -> list[int]:
        return self._layers

    def read_layer(self, kind: str, layer: int, ids: Sequence[str]) -> Floats:
        return self._values[kind][self._ids.get_indexer(ids), layer]

    def read(self, site: Site, ids: Sequence[str]) -> Floats:
        return self.read_layer(site.kind, site.layer, ids)[:, site.head or 0]


class PlantedSession:
    """Stands in for a `Session`, its encoder and its runner. A statement's one token is its row number."""

    name, chat_template = "planted", False
    identity = Identity(name, "planted", "float32")
    answers = ([TRUE], [FALSE])
    weightless_model = SimpleNamespace(layers=range(LAYERS))
    tokenizer = SimpleNamespace(decode=str)
    checkpoints = SimpleNamespace(discard=lambda: None)

    def __init__(self, network: Network, asked: Pass, statements: Sequence[str], params: Params) -> None:
        self.params, self._network, self._asked = params, network, asked
        self._row_of = {statement: row for row, statement in enumerate(statements)}
        self.encoder = self.runner = self

    def require_room(self, *_: object) -> None:
        """Any prompt fits."""

    def chats(self, _: object) -> bool:
        return False

    def encode(self, template: str, statements: Sequence[str], *, chat: bool) -> list[list[int]]:
        return [[self._row_of[statement]] for statement in statements]

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        if function is weight_digests:
            return {}
        if function is answer_axis:
            return self._network.axis
        assert function is output_matrix
        return self._network.output[args[0].layer, args[0].head]

    def map(self, job: Capture | Steer, sequences: Sequence[list[int]], label: str) -> Iterator[Rows]:
        network, rows = self._network, np.array(sequences)[:, 0]
        residuals = network.forward(self._asked, rows)
        if isinstance(job, Capture):
            values = {"residual": residuals, "heads": self._asked.heads[rows]}
            arrays = {name: values[kind][:, at].astype(np.float32) for name, (kind, at) in job.places.items()}
            arrays[job.probabilities] = network.probabilities(residuals)[:, :2]
        else:
            before, after = network.probabilities(residuals), np.empty((len(rows), len(job.interventions), 3))
            for index, edit in enumerate(job.interventions):
                after[:, index] = network.probabilities(network.forward(self._asked, rows, edit))
            arrays = {"before": before[:, :2], "after": after[..., :2], "favourite": before.argmax(1)}
            arrays["kl"] = rel_entr(before[:, None], after + 1e-300).sum(-1)
        yield np.arange(len(rows)), arrays

    resumable = map
