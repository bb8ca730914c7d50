"""SAPLMA (Azaria and Mitchell 2023): an MLP of widths 256, 128, 64 and 1, trained with Adam."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from beliefscope.probes.base import Examples, Floats, Probe

WIDTHS = (256, 128, 64, 1)
Layers = list[tuple[Tensor, Tensor]]  # weights [network, in, out] and biases [network, 1, out]


@dataclass(frozen=True)
class Recipe:
    epochs: Sequence[int] = (5,)  # a copy of the network is kept after each of these
    batch: int = 32
    learning_rate: float = 0.001
    dropout: float = 0.0
    standardise: bool = False


@dataclass(frozen=True)
class Network:
    layers: Layers

    @torch.no_grad()
    def logits(self, x: Floats) -> NDArray[np.float32]:
        return _forward(self.layers, torch.tensor(x, dtype=torch.float32)[None])[0].numpy()


def train_networks(
    x: Floats,
    y: NDArray[np.integer],
    jobs: Sequence[tuple[NDArray[np.integer], int]],
    recipe: Recipe,
    weight: Floats | None = None,
    device: str = "cpu",
) -> Iterator[tuple[int, int, Network]]:
    """Train one network for each job, which is a pair of training rows and a seed.

    Yields (the job's index, the epochs trained, the network) after each of `recipe.epochs`.

    Jobs that take the same number of steps are trained together, as one stack of networks. Each network gets
    the same result whichever others are in its stack, because Adam updates each parameter independently and
    each job has its own random generator.
    """
    stack_size = 4 if device == "cpu" else 256  # on a CPU, a larger stack falls out of the cache
    weight = np.ones(len(y)) if weight is None else weight
    data = [torch.tensor(array, dtype=torch.float32, device=device) for array in (x, y, weight)]
    by_steps = defaultdict(list)
    for job, (rows, _) in enumerate(jobs):
        by_steps[math.ceil(len(rows) / recipe.batch)].append(job)
    for steps, same_steps in by_steps.items():
        for start in range(0, len(same_steps), stack_size):
            stack = same_steps[start : start + stack_size]
            for epoch, networks in _train(data, [jobs[job] for job in stack], steps, recipe):
                yield from ((job, epoch, network) for job, network in zip(stack, networks, strict=True))


def _train(
    data: Sequence[Tensor], jobs: Sequence[tuple[NDArray[np.integer], int]], steps: int, recipe: Recipe
) -> Iterator[tuple[int, list[Network]]]:
    x, y, weight = data
    rows = [torch.tensor(indices, device=x.device) for indices, _ in jobs]
    generators = [torch.Generator(x.device).manual_seed(seed) for _, seed in jobs]

    def uniform(*shape: int) -> Tensor:
        return torch.stack([torch.rand(shape, generator=g, device=x.device) for g in generators])

    def initial(fan_in: int, *shape: int) -> Tensor:  # the initialisation of torch.nn.Linear
        return ((2 * uniform(*shape) - 1) / fan_in**0.5).requires_grad_()

    layers = [
        (initial(fan_in, fan_in, fan_out), initial(fan_in, 1, fan_out))
        for fan_in, fan_out in pairwise((x.shape[1], *WIDTHS))
    ]
    optimiser = torch.optim.Adam([p for layer in layers for p in layer], recipe.learning_rate, fused=True)
    mean, scale = x.new_zeros(len(jobs), 1, x.shape[1]), x.new_ones(len(jobs), 1, x.shape[1])
    if recipe.standardise:
        mean = torch.stack([x[r].mean(0, keepdim=True) for r in rows])
        scale = torch.stack([x[r].std(0, keepdim=True) for r in rows])
        scale = torch.where(scale > 0, scale, 1)

    for epoch in range(1, max(recipe.epochs) + 1):
        order = torch.full((len(jobs), steps * recipe.batch), -1, device=x.device)  # −1 pads the last batch
        for job, (r, g) in enumerate(zip(rows, generators, strict=True)):
            order[job, : len(r)] = r[torch.randperm(len(r), generator=g, device=x.device)]
        for batch in order.split(recipe.batch, dim=1):
            dropout_masks = []
            if recipe.dropout:
                kept = uniform(recipe.batch, sum(WIDTHS[:-1])) >= recipe.dropout
                dropout_masks = list((kept / (1 - recipe.dropout)).split(list(WIDTHS[:-1]), dim=-1))
            inputs = functional.embedding(batch % len(x), x)  # x[batch], but several times as fast
            if recipe.standardise:
                inputs = (inputs - mean) / scale
            # Each row's weight in its network's mean loss. Padding gets zero.
            share = weight[batch] * (batch >= 0) / (batch >= 0).sum(1, keepdim=True)
            optimiser.zero_grad()
            with torch.enable_grad():
                logits = _forward(layers, inputs, dropout_masks)
                functional.binary_cross_entropy_with_logits(
                    logits, y[batch], share, reduction="sum"
                ).backward()
            optimiser.step()
        if epoch in recipe.epochs:
            (w, b), *rest = [(w.detach(), b.detach()) for w, b in layers]
            # Fold the standardisation into the first layer, so that the network takes raw activations.
            raw = [(w / scale.mT, b - (mean / scale) @ w), *rest]
            yield epoch, [Network([(_copy(w, j), _copy(b, j)) for w, b in raw]) for j in range(len(jobs))]


def _copy(stacked: Tensor, job: int) -> Tensor:
    return stacked[job : job + 1].to("cpu", copy=True)


def _forward(layers: Layers, x: Tensor, dropout_masks: Sequence[Tensor] = ()) -> Tensor:
    for depth, (w, b) in enumerate(layers[:-1]):
        x = torch.baddbmm(b, x, w).relu()
        if dropout_masks:
            x = x * dropout_masks[depth]
    w, b = layers[-1]
    return torch.baddbmm(b, x, w)[..., 0]


class SAPLMAProbe(Probe):
    def __init__(
        self,
        epochs: int = 5,
        batch: int = 32,
        learning_rate: float = 0.001,
        dropout: float = 0.0,
        standardise: bool = False,
        seed: int = 0,
    ) -> None:
        self.epochs, self.batch, self.learning_rate = epochs, batch, learning_rate
        self.dropout, self.standardise, self.seed = dropout, standardise, seed

    def _fit(self, examples: Examples) -> None:
        recipe = Recipe((self.epochs,), self.batch, self.learning_rate, self.dropout, self.standardise)
        job = (np.arange(len(examples.y)), self.seed)
        ((_, _, self.network_),) = train_networks(examples.x, examples.y, [job], recipe, examples.weight)

    def _logits(self, x: Floats) -> Floats:
        return self.network_.logits(x)
